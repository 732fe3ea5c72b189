"""The ways to the manage page: a mailed link, being signed in, or asking for a link."""

from flask import Response, request
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import generate_csrf

from ... import hooks, i18n
from ...i18n import gettext as _
from ...subscribers import links, rows
from .. import guards, pages
from ..blueprint import blueprint
from ..forms import AddressForm, ReaderForm
from ..signup.form import show as show_signup_form
from ..token_pages import open_link
from .manage_page import ManagePage, erased, mail_link
from .unsubscribe import offer_to_unsubscribe, unsubscribe_successor


def _pressed(action: str) -> bool:
    return request.method == "POST" and ReaderForm().action.data == action


@blueprint.route("/manage/<token>", methods=["GET", "POST"])
def manage_link(token: str) -> ResponseReturnValue:
    link = open_link(token, "manage", "preferences")
    if isinstance(link, links.FormerLink):
        return _former_link(link)
    if not link.expired:
        return ManagePage(link.subscriber, link).answer()
    if _pressed("link"):
        return mail_link(link.subscriber.email)
    return pages.page("pages/expired.html", 410)


def _former_link(link: links.FormerLink) -> Response:
    if _pressed("unsubscribe"):
        return unsubscribe_successor(link)
    if link.successor:
        return offer_to_unsubscribe(link, 403 if request.method == "POST" else 200)
    if _pressed("erase"):  # a second time
        return erased()
    message = _("Its subscription has been deleted. You can subscribe again at any time.")
    return pages.notice(_("This link no longer works"), message, 410, offer_form=True)


@blueprint.route("/manage", methods=["GET", "POST"])
def manage() -> ResponseReturnValue:
    if email := hooks.signed_in_reader():
        return _signed_in(email)
    if request.method != "POST":
        return pages.page("pages/link.html", email="", mistake=None)
    form = AddressForm()
    if mistake := form.find_mistake():
        return pages.page("pages/link.html", 400, email=form.email.typed, mistake=mistake)
    return mail_link(form.email.address, typed=form.email.typed)


def _signed_in(email: str) -> ResponseReturnValue:
    guards.require_secret_key()
    if request.method == "POST":
        guards.require_csrf_token()
    reader = rows.find(email)
    if reader is None:
        return erased() if _pressed("erase") else show_signup_form(email)
    i18n.speak(reader.language or i18n.language())
    return ManagePage(reader, link=None, csrf=generate_csrf()).answer()
