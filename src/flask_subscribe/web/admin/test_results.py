"""What the pages that send a test share: its form, its address, and what the admin is told."""

import secrets
from typing import Any

from flask import session

from ... import state
from ...actions import sending
from ...config import Config
from ...emails.render.rendering import Content
from ...errors import ConfigError
from ..forms import Form, TextField
from .forms import AdminAddressField

_LAST_ADDRESS = "subscribe_test_to"  # in the session


class TestForm(Form):
    to = AdminAddressField()
    # New on every page, so that a reload or a double click can be told from a second test.
    test_nonce = TextField(filters=[lambda nonce: nonce or secrets.token_hex(16)])


def fields() -> dict[str, Any]:
    """The values with which a page shows the form."""
    owner = state.config().owner_email
    address = session.get(_LAST_ADDRESS) or (owner.address if owner else "")
    return {"to": TestForm(to=address).to.typed, "nonce": secrets.token_hex(16)}


def send(
    form: TestForm, kind: str, content: Content, config: Config, typed: object
) -> tuple[str, bool]:
    """For a valid form. Returns what became of the test, and whether that is good news.

    `typed` is what the email was made of. After Back, it may be new although the nonce is not.
    """
    to = session[_LAST_ADDRESS] = form.to.address
    key = repr((form.test_nonce.data, to, kind, typed))
    try:
        return sending.send_test(to, kind, content, config, key)
    except ConfigError as error:
        return f"The test was not sent: {error}", False
