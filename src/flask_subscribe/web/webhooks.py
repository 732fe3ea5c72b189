"""Where hosted relays report bounces and complaints."""

from flask import Response, abort, request

from .. import state
from ..bounces import webhooks
from ..bounces.webhooks.base import Call, Replayed
from ..store import session
from . import compat
from .blueprint import blueprint


@blueprint.post("/hooks/<provider>")
def webhook(provider: str) -> Response:
    secret = state.config().webhook_secrets.get(provider) or abort(404)
    compat.limit_body(webhooks.MAX_BYTES)
    call = Call(request.headers, request.get_data())
    if not webhooks.authentic(provider, call, secret):
        # SNS sends its credentials only after this challenge.
        return Response("Not authenticated.", 401, {"WWW-Authenticate": 'Basic realm="subscribe"'})
    try:
        with session.transaction():
            understood = webhooks.receive(provider, call)
    except Replayed:
        return Response("This token was used.", 406)  # which tells Mailgun not to try again
    return Response("OK") if understood else Response("Not an event of this provider.", 400)
