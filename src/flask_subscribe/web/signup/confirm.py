"""The page that a confirmation links to, for a subscription or for a change of address."""

from flask import Response, redirect, request, url_for
from flask.typing import ResponseReturnValue

from ... import i18n
from ...i18n import gettext as _
from ...store import session
from ...store.row_types import ConfirmationRow, SubscriberRow
from ...subscribers import address_change, links, rows, signup
from ...subscribers.preferences import Preferences
from .. import guards, pages, preference_fields
from ..blueprint import blueprint
from ..forms import ReaderForm, changed_since_shown, fingerprint
from ..token_pages import open_link


@blueprint.route("/confirm/<token>", methods=["GET", "POST"])
def confirm(token: str) -> ResponseReturnValue:
    link = open_link(token, "confirm")
    if isinstance(link, links.FormerLink):
        return _former_link(token, link)
    reader = link.subscriber
    asked = signup.confirmation(reader, link.confirmation_id)
    if asked is None:  # it has been cleaned up
        return _outlived(reader)
    if asked.new_email:
        return _change_address(token, link, asked)
    if asked.status != "open":
        return _no_longer_open(link, used=asked.status == "used")
    chosen = signup.once_confirmed(reader)
    i18n.speak(chosen.language or i18n.language())
    if link.expired:
        return _expired(reader, chosen, asked)
    shown = {"reader_name": chosen.name, "sentence": preference_fields.sentence(chosen)}
    subscribed = reader.status == "confirmed"
    if page := _ask("pages/confirm.html", email=reader.email, subscribed=subscribed, **shown):
        return page
    with session.transaction():
        signup.confirm(reader.email, asked.id, link.issued)
    link = open_link(token, "confirm")
    if isinstance(link, links.FormerLink):
        return _former_link(token, link)
    return _no_longer_open(link, used=True)


def _ask(template: str, **shown: object) -> Response | None:
    """The page with the button. None if that was pressed on a page which showed just this."""
    if request.method != "POST":
        return pages.page(template, shown=fingerprint(shown), **shown)
    if not ReaderForm().is_stale(shown):
        return None
    mistake = changed_since_shown()
    return pages.page(template, 409, shown=fingerprint(shown), mistake=mistake, **shown)


def _manage_url(reader: SubscriberRow, done: str) -> str:
    """Only for somebody who has just proved that the reader's address is theirs."""
    return url_for(".manage_link", token=links.sign("manage", reader.id, reader.secret), done=done)


def _no_longer_open(link: links.Link, used: bool) -> ResponseReturnValue:
    if link.subscriber.status != "confirmed":
        message = _("It was cancelled, or it has run out. You can subscribe again at any time.")
        return pages.notice(_("This link no longer works"), message, 410, offer_form=True)
    manage_url = url_for(".manage", language=i18n.language())
    if used and not link.expired:
        manage_url = _manage_url(link.subscriber, "confirmed")
        if request.method == "POST":
            return redirect(manage_url, 303)
    message = _("Your subscription is confirmed. There is nothing more to do.")
    return pages.notice(_("You are subscribed"), message, manage_url=manage_url)


def _expired(
    reader: SubscriberRow, chosen: Preferences, asked: ConfirmationRow
) -> ResponseReturnValue:
    form = ReaderForm()
    if not form.is_submitted() or form.action.data != "link":
        return pages.page("pages/expired.html", 410)
    if guards.admit(form, captcha=False):
        with session.transaction():
            source = asked.source or "form"
            is_sent = signup.request(reader.email, chosen, source, asker=guards.asker())
        if not is_sent:
            raise pages.no_more_links_today()
    return pages.check_your_inbox()


def _outlived(reader: SubscriberRow | None) -> Response:
    """Nothing tells any more what the link asked for, nor which address it went to."""
    if reader and reader.status == "confirmed":
        message = _("The subscription that it belongs to is confirmed.")
        title = _("This link is no longer needed")
        return pages.notice(title, message, manage_url=url_for(".manage", language=i18n.language()))
    message = _("Subscribe again to get a new one.")
    return pages.notice(_("This link has expired"), message, 410, offer_form=True)


def _change_address(token: str, link: links.Link, asked: ConfirmationRow) -> ResponseReturnValue:
    """The new address may be a stranger's, by a typo. So the old one and the name are not shown."""
    reader = link.subscriber
    if asked.status != "open" or link.expired or not address_change.can_move(reader):
        return _change_is_void()
    other = rows.find(str(asked.new_email))
    merges = other is not None and other.status == "confirmed"
    if other and merges:  # whoever has this link owns that address, and may be told
        merged = address_change.merged_choices(reader, other)
        reader = reader._replace(topics=merged.topics) if reader.status == "confirmed" else other
    elif other and other.status == "pending":
        reader = reader._replace(topics=address_change.topics_of_both(reader, other))
    shown = {"email": asked.new_email, "sentence": preference_fields.what_they_get(reader)}
    if page := _ask("pages/change_address.html", merges=merges, **shown):
        return page
    with session.transaction():
        moved = address_change.confirm(link.subscriber.email, asked.id)
    if moved:
        return redirect(_manage_url(moved, "moved"), 303)
    latest = open_link(token, "confirm")
    if isinstance(latest, links.FormerLink):  # the first of two taps came in between
        return _former_link(token, latest)
    return _change_is_void()


def _change_is_void() -> Response:
    message = _("The address was not changed. You can ask again on your preferences page.")
    return pages.notice(
        _("This link no longer works"),
        message,
        410,
        manage_url=url_for(".manage", language=i18n.language()),
    )


def _former_link(token: str, former: links.FormerLink) -> ResponseReturnValue:
    """A change of address ends every link, also its own, which alone went to the new address."""
    link = former.as_successors_link()
    if link is None or link.expired or not _made_the_change(link):
        return _outlived(former.successor)
    manage_url = _manage_url(link.subscriber, "moved")
    if request.method == "POST":
        return redirect(manage_url, 303)
    message = _("There is nothing more to do.")
    return pages.notice(_("Your address is changed"), message, manage_url=manage_url)


def _made_the_change(link: links.Link) -> bool:
    asked = signup.confirmation(link.subscriber, link.confirmation_id)
    return asked is not None and asked.status == "used" and asked.new_email == link.subscriber.email
