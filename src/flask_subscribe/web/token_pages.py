"""Pages whose URL holds a reader's token. That URL is a credential, and must not leave the page.

Such a page may be framed by the host's base template, analytics and all. It keeps the host's
markup and styles, and loses whatever could pass the URL on: scripts, frames, the `Referer` header,
and the URL itself where the base template prints it.
"""

import re
from typing import TYPE_CHECKING, NoReturn
from urllib.parse import urlsplit

from flask import Response, request, url_for
from markupsafe import Markup

from .. import i18n
from ..subscribers import links
from . import pages
from .blueprint import blueprint

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

# Not `same-origin`: the analytics on the host's next page would read `document.referrer`.
# Not `no-referrer`: on HTTPS, CSRFProtect wants a Referer from the host's own forms.
REFERRER_POLICY = "strict-origin"
_SIGNATURE = re.compile(r"\.([\w-]{43})", re.ASCII)  # the secret part of a token


def open_link(token: str, *purposes: str) -> links.Link | links.FormerLink:
    """Each such page's first step. It ends the request with a 404 if the token is forged."""
    link = links.read(token, *purposes) or links.read_former(token, *purposes)
    if link is None:
        raise pages.unknown_link()
    reader = link.subscriber if isinstance(link, links.Link) else link.successor
    if reader and reader.language:
        i18n.speak(reader.language)
    return link


@blueprint.route("/<any(confirm, manage, unsubscribe):_page>/<path:token>", methods=["GET", "POST"])
def mangled_link(_page: str, token: str) -> NoReturn:
    """A link with something added still holds its token, so the host's 404 page must not get it."""
    raise pages.unknown_link()


@blueprint.after_request
def _protect(response: Response) -> Response:
    from selectolax.lexbor import LexborHTMLParser

    if "token" not in (request.view_args or {}):
        return response
    response.headers["Referrer-Policy"] = REFERRER_POLICY
    if response.mimetype == "text/html" and response.is_sequence:
        page = LexborHTMLParser(response.get_data())
        our_script = urlsplit(url_for("subscribe.static", filename="subscribe.js")).path
        _remove_scripts(page, keep=our_script)
        _add_policies(page, our_script)
        response.set_data(_hide_token(page.html or ""))
    return response


def _remove_scripts(page: "LexborHTMLParser", keep: str) -> None:
    for element in reversed(page.css("script, iframe")):
        source = element.attributes.get("src") or ""
        if not source.partition("?")[0].endswith(keep):
            element.decompose()
    # Sites load a style sheet without blocking by switching it on from `onload`.
    for link in page.css('link[onload]:is([rel="stylesheet" i], [as="style" i])'):
        link.attrs["rel"], link.attrs["media"] = "stylesheet", "all"
    # What the host has prepared for a browser without scripts applies here.
    for fallback in page.css("noscript:has(style, link)"):
        fallback.unwrap()
    assert page.body
    page.body.attrs["data-subscribe-only-our-script"] = ""


def _add_policies(page: "LexborHTMLParser", our_script: str) -> None:
    """They also stop event handlers, and scripts that a proxy or a middleware adds after us."""
    for element in page.css('meta[name="referrer" i]'):
        element.decompose()
    for element in page.css("[referrerpolicy]"):
        del element.attrs["referrerpolicy"]
    # From any host, since behind a proxy we may not know our own.
    scripts = f"script-src *:*{our_script}; frame-src 'none'; object-src 'none'"
    # In the page, and not in a header: there it would replace the host's own policy, or be
    # replaced by it. This way both hold.
    policies = Markup(
        '<meta http-equiv="Content-Security-Policy" content="{}"><meta name="referrer" content="{}">'
    )
    _prepend_to_head(page, policies.format(scripts, REFERRER_POLICY))


def _hide_token(html: str) -> str:
    """Leave it only in links to our own routes. A share button or a pixel may have it too."""
    origin, root = (
        re.escape(request.host_url.rstrip("/")),
        re.escape(url_for("subscribe.form").rstrip("/")),
    )
    own_link = rf'(?:href|action)="(?:{origin})?{root}/[^"]*'
    for signature in _SIGNATURE.findall(request.path):
        html = re.sub(f"({own_link})|{signature}", lambda found: found[1] or "hidden", html)
    return html


def _prepend_to_head(page: "LexborHTMLParser", html: str) -> None:
    from selectolax.lexbor import LexborHTMLParser

    assert page.head  # the parser makes one if the page has none
    first = page.head.first_child
    for element in LexborHTMLParser(html).css("head > *"):
        if first:
            first.insert_before(element)
        else:
            page.head.insert_child(element)
