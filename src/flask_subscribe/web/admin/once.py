"""A form acts once. The second half of a double click gets the answer that the first half got.

Each page's forms have a random `once`. The first request with it takes a ticket, and if it ends in a
redirect, leaves that on the ticket. Any other answer changed nothing that cannot be done twice.
"""

import hashlib
import json
import time
from datetime import timedelta
from typing import NamedTuple

from flask import Response, g, redirect, request
from flask import session as cookie
from flask.typing import ResponseReturnValue

from ... import clock
from ...store import key_values, session
from .. import forms
from .blueprint import TOLD, area, done

KEPT_FOR = timedelta(minutes=1)
LONGEST_WAIT = 20  # seconds
_NEW_WITH_EACH_CLICK = ("csrf_token", "seen", "revision")
_LAST = "subscribe_last_form"  # in the session


class _Answer(NamedTuple):
    location: str
    told: object
    form_before: str | None


@area.before_request
def _answer_a_repeat() -> ResponseReturnValue | None:
    sent = forms.all_submitted()
    if "once" not in sent:
        return None
    fields = {name: sent[name] for name in sent if name not in _NEW_WITH_EACH_CLICK}
    name = hashlib.sha256(f"{request.full_path}:{fields!r}".encode()).hexdigest()
    deadline = time.monotonic() + LONGEST_WAIT
    while time.monotonic() < deadline:
        with session.transaction():
            if key_values.take_ticket(name, clock.now() + KEPT_FOR):
                g.subscribe_once = name
                return None
            note = key_values.note_on_ticket(name)
        if note:
            return _again(name, _Answer(*json.loads(note)))
        time.sleep(0.1)
    return done("You pressed that twice, and the first press is still at work.", "overview")


def _again(name: str, answer: _Answer) -> ResponseReturnValue | None:
    """Unless another form has acted since, after which the answer may no longer be true."""
    if cookie.get(_LAST) not in (name, answer.form_before):
        return None
    cookie[TOLD], cookie[_LAST] = answer.told, name
    return redirect(answer.location, 303)


@area.after_request
def _keep_the_answer(response: Response) -> Response:
    if name := g.pop("subscribe_once", None):
        with session.transaction():
            if response.status_code == 303:
                answer = _Answer(response.location, cookie.get(TOLD), cookie.get(_LAST))
                key_values.write_on_ticket(name, json.dumps(answer))
                cookie[_LAST] = name
            else:
                key_values.return_tickets([name])
    return response
