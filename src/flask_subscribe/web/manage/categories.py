"""The link in the host's own mail that has a category. It also serves RFC 8058's one-click POST."""

from flask import redirect, request, url_for
from flask.typing import ResponseReturnValue

from ... import i18n
from ...store import session
from ...subscribers import categories, links
from .. import pages
from ..blueprint import blueprint


def _category(token: str) -> categories.Category:
    category = links.read_category(token)
    if category is None:
        raise pages.unknown_link()
    return category


def _back_to_the_page(token: str, back: int | None = None) -> ResponseReturnValue:
    page = url_for(".leave_category", token=token, language=i18n.language(), back=back)
    return redirect(page, 303)


@blueprint.route("/unsubscribe/category/<token>", methods=["GET", "POST"])
def leave_category(token: str) -> ResponseReturnValue:
    category = _category(token)
    if request.method == "POST":
        with session.transaction():
            categories.stop(category)
        if "from_page" in request.args:  # a mail client must not be redirected
            return _back_to_the_page(token)
        category = category._replace(stopped=True)
    return pages.page(
        "pages/category.html",
        category=category.name,
        stopped=category.stopped,
        is_back="back" in request.args,
        token=token,
    )


@blueprint.post("/unsubscribe/category/<token>/undo")
def rejoin_category(token: str) -> ResponseReturnValue:
    category = _category(token)
    with session.transaction():
        categories.start_again(category)
    return _back_to_the_page(token, back=1)
