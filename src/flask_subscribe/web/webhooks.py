"""Where hosted relays report bounces, complaints and mail that they dropped."""

from flask import Response, abort, request

from .. import clock, signals, state
from ..bounces import webhooks
from ..bounces.webhooks import Receipt
from ..bounces.webhooks.base import Call
from ..relays import circuit_breaker, relay_rows
from ..store import after_commit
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
        receipt = webhooks.receive(provider, call, _rest_relay)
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


def _rest_relay(name: str, reason: str) -> None:
    """A provider over its quota still accepts every probe, so it gets the longest rest at once."""
    with relay_rows.changing_breaker(relay_rows.lock(name)) as breaker:
        if not breaker.tripped:
            after_commit.send_signal(signals.on_paused, relay=name, reason=reason)
        breaker.open(reason, clock.now(), rest_longer=False)
        breaker.probe_at = clock.now() + circuit_breaker.LONGEST_REST
