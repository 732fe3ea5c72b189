"""Where hosted relays report bounces, complaints and mail that they dropped."""

from flask import Response, abort, request

from .. import state
from ..actions import sending
from ..bounces import webhooks
from ..bounces.webhooks import Receipt
from ..bounces.webhooks.base import Call
from . import compat
from .blueprint import blueprint

_ANSWERS = {
    Receipt.DONE: ("OK", 200),
    Receipt.MISSHAPEN: ("Not an event of this provider.", 400),
    Receipt.REPLAYED: ("This token was used.", 406),  # which tells Mailgun not to try again
    Receipt.TOO_LARGE: ("Too many events for one call.", 413),
}


@blueprint.post("/hooks/<provider>")
def webhook(provider: str) -> Response:
    secret = state.config().webhook_secrets.get(provider) or abort(404)
    compat.limit_body(webhooks.MAX_BYTES)
    call = Call(request.headers, request.get_data())
    if not webhooks.authentic(provider, call, secret):
        # SNS sends its credentials only after this challenge.
        return Response("Not authenticated.", 401, {"WWW-Authenticate": 'Basic realm="subscribe"'})
    try:
        receipt = webhooks.receive(provider, call, sending.rest_after_quota)
    except Exception:
        state.log.exception(
            "A call from %s could not be recorded, and should come again.", provider
        )
        return _ask_to_try_again(provider)
    if receipt is Receipt.TOO_EARLY:
        return _ask_to_try_again(provider)
    return Response(*_ANSWERS[receipt])


def _ask_to_try_again(provider: str) -> Response:
    # Brevo discards an event that gets any error but 429.
    return Response("Try again later.", 429 if provider == "brevo" else 503)
