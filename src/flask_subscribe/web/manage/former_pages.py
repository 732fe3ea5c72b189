"""What a link opens once its subscriber is deleted, or has another address.

It can only unsubscribe. Whoever holds it may no longer be the reader, so no address is shown.
"""

from flask import Response

from ...i18n import gettext as _
from ...store import session
from ...store.row_types import SubscriberRow
from ...subscribers import lifecycle
from ...subscribers.links import FormerLink
from .. import pages


def can_leave(reader: SubscriberRow) -> bool:
    # A bounced reader can still opt out, so that lifting the suppression does not bring them back.
    if reader.status == "suppressed":
        return reader.prior_status == "confirmed"
    return reader.status in ("confirmed", "pending")


def offer_to_unsubscribe(link: FormerLink, status: int = 200) -> Response:
    if link.successor and can_leave(link.successor):
        return pages.page("pages/former_link.html", status)
    return _unsubscribed(status)


def unsubscribe(link: FormerLink) -> Response:
    if link.successor:
        with session.transaction():
            lifecycle.unsubscribe(link.successor.email, by="reader")
    return _unsubscribed(200)


def _unsubscribed(status: int) -> Response:
    message = _("You will get no more posts. You can subscribe again at any time.")
    return pages.notice(_("You are unsubscribed"), message, status, offer_form=True)
