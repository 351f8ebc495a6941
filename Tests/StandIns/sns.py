"""Plays Amazon SNS for HTTP subscriptions: it signs and posts messages, serves its certificate and takes confirmations.

Each answer scripted for the key "post" is an order, and its outcome is recorded under the order's `name`:

    type, endpoint, topic   what to post, where, and from which topic
    version, age            the signature's version, and how many seconds ago the message was made
    fields                  set before signing; "{url}" in one is this server
    altered                 set after signing
"""

import base64
import datetime
import http.client
import json
import secrets
import threading
import time
import uuid
from urllib.parse import parse_qs, urlencode, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.x509.oid import NameOID

from exchange import Reply, raise_scripted, serve
from standin import HOST, StandIn

DIGESTS = {"1": hashes.SHA1, "2": hashes.SHA256}
NOTIFICATION_FIELDS = ["Message", "MessageId", "Subject", "Timestamp", "TopicArn", "Type"]
CONFIRMATION_FIELDS = ["Message", "MessageId", "SubscribeURL", "Timestamp", "Token", "TopicArn", "Type"]
CERTIFICATE_PATH = f"/SimpleNotificationService-{secrets.token_hex(16)}.pem"

stand_in = StandIn()
key = rsa.generate_private_key(65537, 2048)
# Subscriptions are (topic, endpoint).
pending = {}
confirmed = set()


def certificate():
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "SNS stand-in")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def handle(request):
    target = urlsplit(request.headers[":path"])
    asked = request.facts["name"] = "certificate" if target.path.endswith(".pem") else "confirmation"
    raise_scripted(stand_in, asked)
    if request.headers[":method"] != "GET" or "authorization" in request.headers:
        return Reply(400)
    if asked == "certificate":
        return Reply(200, certificate()) if target.path == CERTIFICATE_PATH else Reply(404)
    query = {name: values[0] for name, values in parse_qs(target.query).items()}
    subscription = pending.get(query.get("Token"))
    if query.get("Action") != "ConfirmSubscription" or not subscription or subscription[0] != query.get("TopicArn"):
        return Reply(400, "<ErrorResponse/>")
    confirmed.add(subscription)
    return Reply(200, "<ConfirmSubscriptionResponse/>")


def envelope(order, url):
    made = datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=order["age"])
    fields = {
        "Type": order["type"],
        "MessageId": str(uuid.uuid4()),
        "TopicArn": order["topic"],
        "Message": "About your subscription.\nVisit the SubscribeURL.",
        "Timestamp": made.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "SignatureVersion": order["version"],
        "SigningCertURL": url + CERTIFICATE_PATH,
    }
    signed = NOTIFICATION_FIELDS
    if order["type"] != "Notification":
        signed, token = CONFIRMATION_FIELDS, secrets.token_hex(100)
        pending[token] = (order["topic"], order["endpoint"])
        query = urlencode({"Action": "ConfirmSubscription", "TopicArn": order["topic"], "Token": token}, safe=":")
        fields.update(Token=token, SubscribeURL=f"{url}/?{query}")
    fields.update({name: value.replace("{url}", url) for name, value in order["fields"].items()})
    text = "".join(f"{name}\n{fields[name]}\n" for name in signed if name in fields)
    signature = key.sign(text.encode(), padding.PKCS1v15(), DIGESTS[order["version"]]())
    return fields | {"Signature": base64.b64encode(signature).decode()} | order["altered"]


def post(endpoint, fields):
    """The credentials in the URL are sent only in answer to a Basic challenge that names a realm."""
    target = urlsplit(endpoint)
    assert target.hostname == HOST
    headers = {
        "Content-Type": "text/plain; charset=UTF-8",
        "x-amz-sns-message-type": fields["Type"],
        "x-amz-sns-message-id": fields["MessageId"],
        "x-amz-sns-topic-arn": fields["TopicArn"],
    }
    path = f"{target.path}?{target.query}".rstrip("?")
    while True:
        connection = http.client.HTTPConnection(HOST, target.port)
        connection.request("POST", path, json.dumps(fields, indent=2).encode(), headers)
        reply = connection.getresponse()
        text = reply.read().decode()
        connection.close()
        is_challenge = reply.status == 401 and reply.getheader("WWW-Authenticate", "").startswith("Basic realm=")
        if not is_challenge or not target.password or "Authorization" in headers:
            return reply.status, text
        credentials = f"{target.username}:{target.password}".encode()
        headers["Authorization"] = "Basic " + base64.b64encode(credentials).decode()


def follow_orders(url):
    while True:
        order = stand_in.next_answer("post")
        if not order:
            time.sleep(0.01)
        elif order["type"] == "Notification" and (order["topic"], order["endpoint"]) not in confirmed:
            stand_in.record(name=order["name"], status=0, reply="the subscription is not confirmed")
        else:
            status, text = post(order["endpoint"], envelope(order, url))
            stand_in.record(name=order["name"], status=status, reply=text)


def prepare(url):
    threading.Thread(target=follow_orders, args=[url], daemon=True).start()
    return {}


serve(stand_in, handle, prepare)
