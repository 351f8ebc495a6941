"""Stands in for the Apple Push Notification service, and enforces its documented rules.

Answers are scripted for a device token, or for "*", which serves the tokens that have none. An answer may have
`status`, `reason`, `timestamp`, `retryAfter` and `delay` in seconds, or one `action`:

    refuse   resets the stream with REFUSED_STREAM
    reset    resets the stream with INTERNAL_ERROR
    drop     resets the TCP connection
    freeze   never reads or writes on this connection again
    goaway   sends a GOAWAY that leaves out this request and those after it
    last     answers, sends GOAWAY and closes, all in one write

The argument `wrong-name` gives the certificate to another host, and `no-h2` offers only HTTP/1.1. A client that breaks
a rule for which Apple has no answer is reported on the standard output.
"""

import asyncio
import itertools
import json
import re
import time
import uuid

import h2.config
import h2.connection
import h2.events
import jwt
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from h2.errors import ErrorCodes
from h2.settings import SettingCodes, Settings
from hyperframe.frame import GoAwayFrame

from standin import HOST, StandIn, private_pem

KEY_ID, TEAM_ID, TOPIC = "KEY4567890", "TEAM567890", "org.example.tocsin"
STREAM_LIMIT = 20
APS_KEYS = {
    "alert",
    "badge",
    "sound",
    "category",
    "thread-id",
    "content-available",
    "mutable-content",
    "interruption-level",
}

stand_in = StandIn()
signing_key = ec.generate_private_key(ec.SECP256R1())
connection_numbers = itertools.count(1)


class Refusal(Exception):
    pass


def require(condition, status, reason):
    if not condition:
        raise Refusal(status, reason)


def check_provider_token(authorization):
    require(authorization.startswith("bearer "), 403, "MissingProviderToken")
    token = authorization.removeprefix("bearer ")
    try:
        claims = jwt.decode(token, signing_key.public_key(), ["ES256"], {"require": ["iat"]}, issuer=TEAM_ID)
    except jwt.InvalidTokenError:
        raise Refusal(403, "InvalidProviderToken") from None
    require(jwt.get_unverified_header(token).get("kid") == KEY_ID and "=" not in token, 403, "InvalidProviderToken")
    require(time.time() - claims["iat"] <= 3600, 403, "ExpiredProviderToken")


def check_push(headers, body):
    require(headers[":method"] == "POST", 405, "MethodNotAllowed")
    require(headers[":path"].startswith("/3/device/"), 404, "BadPath")
    require(re.fullmatch("/3/device/([0-9a-fA-F]{2}){32,}", headers[":path"]), 400, "BadDeviceToken")
    require("apns-topic" in headers, 400, "MissingTopic")
    require(headers["apns-topic"] == TOPIC, 400, "TopicDisallowed")
    require(headers.get("apns-priority", "10") in ("1", "5", "10"), 400, "BadPriority")
    require(re.fullmatch(r"\d{1,10}", headers.get("apns-expiration", "0")), 400, "BadExpirationDate")
    require(len(headers.get("apns-collapse-id", "").encode()) <= 64, 400, "BadCollapseId")
    require(body, 400, "PayloadEmpty")
    require(len(body) <= 4096, 413, "PayloadTooLarge")
    aps = json.loads(body.decode())["aps"]
    assert aps.keys() <= APS_KEYS, aps
    assert aps.get("interruption-level", "active") in ("passive", "active", "time-sensitive"), aps
    if headers.get("apns-push-type") == "background":
        require(aps == {"content-available": 1}, 400, "InvalidPushType")
        require(headers.get("apns-priority") == "5", 400, "BadPriority")
    else:
        require(headers.get("apns-push-type") == "alert" and aps.get("alert"), 400, "InvalidPushType")


class Connection(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport = transport
        self.number = next(connection_numbers)
        self.requests = {}
        self.last_stream = None
        self.token, self.token_since = None, None
        self.h2 = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False, header_encoding="utf-8"))
        self.h2.local_settings = Settings(client=False, initial_values={SettingCodes.MAX_CONCURRENT_STREAMS: 1})
        self.h2.initiate_connection()
        self.flush()

    def flush(self):
        if not self.transport.is_closing():
            self.transport.write(self.h2.data_to_send())

    def data_received(self, data):
        assert self.transport.get_extra_info("ssl_object").selected_alpn_protocol() == "h2"
        for event in self.h2.receive_data(data):
            if self.transport.is_closing() or not self.transport.is_reading():
                return
            match event:
                case h2.events.RequestReceived():
                    self.requests[event.stream_id] = (event.headers, bytearray())
                case h2.events.DataReceived():
                    self.requests[event.stream_id][1].extend(event.data)
                    self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                case h2.events.StreamEnded() if self.last_stream is None:
                    self.handle(event.stream_id, *self.requests.pop(event.stream_id))
                case h2.events.PriorityUpdated():
                    print("the client sent a priority", flush=True)
                case h2.events.ConnectionTerminated():
                    self.transport.close()
        indexed = {bytes(name) for name, _ in self.h2.decoder.header_table.dynamic_entries}
        assert not indexed & {b":path", b"authorization"}, indexed
        self.flush()

    def authenticate(self, authorization):
        if authorization == self.token:
            return
        check_provider_token(authorization)
        if self.token is None:
            self.h2.update_settings({SettingCodes.MAX_CONCURRENT_STREAMS: STREAM_LIMIT})
        else:
            require(time.monotonic() - self.token_since >= 20 * 60, 429, "TooManyProviderTokenUpdates")
        self.token, self.token_since = authorization, time.monotonic()

    def handle(self, stream, fields, body):
        headers = dict(fields)
        device = headers[":path"].removeprefix("/3/device/")
        try:
            require(len(headers) == len(fields), 400, "DuplicateHeaders")
            self.authenticate(headers.get("authorization", ""))
            check_push(headers, body)
            answer = stand_in.next_answer(device) or stand_in.next_answer("*") or {}
        except Refusal as refusal:
            answer = {"status": refusal.args[0], "reason": refusal.args[1]}
        action = answer.get("action")
        stand_in.record(
            device=device,
            connection=self.number,
            serverName=getattr(self.transport.get_extra_info("ssl_object"), "requested_name", None),
            headers=headers,
            payload=json.loads(body),
            byteCount=len(body),
            outcome=action or str(answer.get("status", 200)),
            time=time.time(),
        )
        match action:
            case "refuse":
                self.h2.reset_stream(stream, ErrorCodes.REFUSED_STREAM)
            case "reset":
                self.h2.reset_stream(stream, ErrorCodes.INTERNAL_ERROR)
            case "drop":
                self.transport.abort()
            case "freeze":
                self.transport.pause_reading()
                frozen.append(self)
            case "goaway":
                # h2 would send nothing after a GOAWAY of its own, not even the answers that are still due.
                self.last_stream = max(0, stream - 2)
                data = json.dumps({"reason": answer.get("reason", "Shutdown")}).encode()
                self.flush()
                self.transport.write(GoAwayFrame(last_stream_id=self.last_stream, additional_data=data).serialize())
            case "last":
                self.respond(stream, answer)
                self.h2.close_connection(last_stream_id=stream)
                self.flush()
                self.transport.close()
            case None:
                asyncio.get_running_loop().call_later(answer.get("delay", 0), self.respond_late, stream, answer)

    def respond_late(self, stream, answer):
        if not self.transport.is_closing():
            self.respond(stream, answer)
            self.flush()

    def respond(self, stream, answer):
        headers = [(":status", str(answer.get("status", 200))), ("apns-id", str(uuid.uuid4()))]
        if "retryAfter" in answer:
            headers.append(("retry-after", str(answer["retryAfter"])))
        body = {name: answer[name] for name in ("reason", "timestamp") if name in answer}
        self.h2.send_headers(stream, headers, end_stream=not body)
        if body:
            self.h2.send_data(stream, json.dumps(body).encode(), end_stream=True)


# Nothing else refers to a connection that is not being read, and collecting it would close it.
frozen = []


async def main():
    context = stand_in.tls_context(
        protocols=["http/1.1" if "no-h2" in stand_in.arguments else "h2"],
        names=[x509.DNSName("elsewhere.invalid")] if "wrong-name" in stand_in.arguments else None,
    )
    context.sni_callback = lambda session, name, _: setattr(session, "requested_name", name)
    key_file, other_key_file = stand_in.folder / "key.p8", stand_in.folder / "other.p8"
    key_file.write_bytes(private_pem(signing_key))
    other_key_file.write_bytes(private_pem(ec.generate_private_key(ec.SECP256R1())))
    server = await asyncio.get_running_loop().create_server(Connection, HOST, 0, ssl=context)
    port = server.sockets[0].getsockname()[1]
    stand_in.ready(port=port, keyFile=key_file, otherKeyFile=other_key_file, keyID=KEY_ID, teamID=TEAM_ID, topic=TOPIC)
    await server.serve_forever()


asyncio.run(main())
