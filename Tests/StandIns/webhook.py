"""Receives webhooks and verifies them with the reference library. The script for a path holds the secrets to try."""

from standardwebhooks import Webhook, WebhookVerificationError

from exchange import Reply, serve
from standin import StandIn

stand_in = StandIn()


def handle(request):
    device = request.facts["device"] = request.headers[":path"][1:]
    try:
        push = Webhook(stand_in.next_answer(device)).verify(request.body, request.headers)
    except WebhookVerificationError as error:
        return Reply(401, str(error))
    request.facts.update(body=push["message"]["body"], messageId=push["message"]["id"])
    return Reply(200)


serve(stand_in, handle)
