"""The unsubscribe link, which also serves RFC 8058's one-click POST."""

from typing import Any

from flask import Response, redirect, request, url_for
from flask.typing import ResponseReturnValue

from ... import addresses, i18n, state
from ...i18n import gettext as _
from ...store import session
from ...store.row_types import SubscriberRow
from ...subscribers import lifecycle, links, preferences
from ...values import DIGESTS
from .. import pages, preference_fields
from ..blueprint import blueprint
from ..forms import Form, TextField
from ..token_pages import open_link
from .manage_page import mail_link


class SwitchForm(Form):
    """Its link has the cadence in the query string, and its page in a hidden field."""

    cadence = TextField()


def _reader(token: str) -> SubscriberRow:
    """For all but unsubscribing, which is the one thing that a former link can do."""
    link = open_link(token, "unsubscribe")
    if isinstance(link, links.FormerLink):
        raise pages.Refused(410, _("This link no longer works"), _("Nothing was changed."))
    return link.subscriber


def _quieter_cadence(reader: SubscriberRow) -> str | None:
    """The digest to offer in place of leaving."""
    quieter = {
        "each": ("weekly", "monthly", "daily"),
        "daily": ("weekly", "monthly"),
        "weekly": ("monthly",),
    }
    offered = (c for c in quieter.get(reader.cadence, ()) if c in state.config().cadences)
    return next(offered, None) if reader.status == "confirmed" else None


def _switch_label(digest: str) -> str:
    return {
        "daily": _("Switch to a daily digest"),
        "weekly": _("Switch to a weekly digest"),
        "monthly": _("Switch to a monthly digest"),
    }[digest]


@blueprint.route("/unsubscribe/<token>", methods=["GET", "POST"])
def unsubscribe(token: str) -> ResponseReturnValue:
    link = open_link(token, "unsubscribe")
    # Any POST acts, whatever its body: the RFC's own example parses as nothing.
    if request.method == "POST" and isinstance(link, links.Link):
        with session.transaction():
            lifecycle.unsubscribe(link.subscriber.email, by="reader", mailing_id=link.mailing_id)
        link = open_link(token, "unsubscribe")  # the reader may have moved just before
        # A mail client must not be redirected. A browser must, or Back would unsubscribe again.
        if "from_page" in request.args and isinstance(link, links.Link):
            return redirect(url_for(".unsubscribe", token=token, language=i18n.language()), 303)
    if isinstance(link, links.Link):
        return _show(link.subscriber, token)
    if request.method == "POST":
        return unsubscribe_successor(link)
    return offer_to_unsubscribe(link)


def _show(reader: SubscriberRow, token: str) -> Response:
    if "undone" in request.args and reader.status == "confirmed":
        return pages.notice(_("You are subscribed again"), preference_fields.what_they_get(reader))
    shown: dict[str, Any] = {"email": addresses.mask(reader.email), "token": token}
    if not _can_leave(reader):
        return pages.page("pages/unsubscribed.html", can_undo=lifecycle.can_undo(reader), **shown)
    digest = _quieter_cadence(reader)
    return pages.page(
        "pages/unsubscribe.html",
        digest=digest,
        switch_label=digest and _switch_label(digest),
        subscribed=reader.status == "confirmed",
        **shown,
    )


@blueprint.route("/unsubscribe/<token>/preferences", methods=["GET", "POST"])
def preferences_instead(token: str) -> Response:
    """This link lasts for good and gets forwarded, so the way to the manage page is by mail."""
    email = _reader(token).email
    if request.method == "POST":
        return mail_link(email)
    return pages.page("pages/mail_link.html", email=addresses.mask(email))


@blueprint.route("/unsubscribe/<token>/digest", methods=["GET", "POST"])
def digest_instead(token: str) -> Response:
    reader = _reader(token)
    cadence = SwitchForm(formdata=request.values).cadence.data
    # Their present cadence is what a second tap asks for.
    is_on_offer = cadence in DIGESTS and cadence in (_quieter_cadence(reader), reader.cadence)
    if reader.status != "confirmed" or not is_on_offer:
        return pages.notice(
            _("This link no longer works"), _("Nothing was changed."), 410, offer_form=True
        )
    if request.method != "POST":
        return pages.page(
            "pages/switch.html",
            cadence=cadence,
            switch_label=_switch_label(cadence),
            sentence=preference_fields.what_they_get(reader._replace(cadence=cadence)),
        )
    with session.transaction():
        preferences.change(reader.email, cadence=cadence)
    return pages.notice(_("You have switched"), preference_fields.what_they_get(_reader(token)))


@blueprint.post("/unsubscribe/<token>/undo")
def undo(token: str) -> ResponseReturnValue:
    email = _reader(token).email
    with session.transaction():
        back = lifecycle.undo(email)
    if back:
        done = url_for(".unsubscribe", token=token, language=i18n.language(), undone=1)
        return redirect(done, 303)
    message = _("It can be undone for ten minutes. You can subscribe again at any time.")
    return pages.notice(_("It is too late to undo"), message, 410, offer_form=True)


def _can_leave(reader: SubscriberRow) -> bool:
    # A bounced reader can still opt out, so that lifting the suppression does not bring them back.
    if reader.status == "suppressed":
        return reader.prior_status == "confirmed"
    return reader.status in ("confirmed", "pending")


def offer_to_unsubscribe(link: links.FormerLink, status: int = 200) -> Response:
    """All that a link opens once its subscriber is deleted, or has another address.

    Whoever holds it may no longer be the reader, so no address is shown.
    """
    if link.successor and _can_leave(link.successor):
        return pages.page("pages/former_link.html", status)
    return _unsubscribed(status)


def unsubscribe_successor(link: links.FormerLink) -> Response:
    if link.successor:
        with session.transaction():
            lifecycle.unsubscribe(link.successor.email, by="reader")
    return _unsubscribed(200)


def _unsubscribed(status: int) -> Response:
    message = _("You will get no more posts. You can subscribe again at any time.")
    return pages.notice(_("You are unsubscribed"), message, status, offer_form=True)
