"""The URL by which a cron runs a tick, on a host that has no worker."""

import hmac
from dataclasses import asdict

from flask import Response, abort, jsonify, request

from .. import state
from ..actions import sending
from ..config import parsers
from .blueprint import blueprint

SECONDS = 20  # gunicorn kills a worker that has been silent for 30
_read_seconds = parsers.whole(1, 3600)


@blueprint.route("/tick", methods=["GET", "POST"], provide_automatic_options=False)
def tick() -> Response:
    secret = state.config().tick_secret or abort(404)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    is_right = hmac.compare_digest(token.strip().encode(), secret.encode())
    if scheme.lower() != "bearer" or not is_right:
        refusal = _answer(401, error="Send SUBSCRIBE_TICK_SECRET as `Authorization: Bearer`.")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal
    if request.method == "HEAD":
        abort(405, valid_methods=["GET", "POST"])
    try:
        seconds = _read_seconds(request.args.get("seconds", SECONDS))
    except ValueError as error:
        return _answer(400, error=f"?seconds= is malformed: {error}.")
    return _answer(200, **asdict(sending.tick(seconds)))


def _answer(status: int, **fields: object) -> Response:
    response = jsonify(fields)
    response.status_code = status
    response.cache_control.no_store = True
    return response
