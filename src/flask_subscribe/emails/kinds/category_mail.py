"""The link by which a person leaves a category of the host's own mail."""

import re
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from ... import urls
from ...i18n import gettext as _
from ..render.rendering import Content

_FOOTER = Markup(
    '<p style="margin:24px 0;font:13px sans-serif;text-align:center">{} <a href="{}">{}</a></p>'
)
_END = re.compile(r"</body\s*>|</html\s*>|\Z", re.IGNORECASE)


def variables(category: str, site_name: str, token: str) -> dict[str, Any]:
    """What the layout's footer needs. The link's page is all that there is to manage."""
    url = urls.url_for("subscribe.leave_category", token=token)
    words = _("You can stop “%(category)s” emails from %(site)s at any time.")
    footer = words % {"category": category, "site": site_name}
    return {"footer": footer, "unsubscribe_url": url, "manage_url": url, "hides_manage_url": True}


def with_link(content: Content, footer: str, url: str) -> Content:
    """A part that does not have the link gets it at its end."""
    text, html, label = content.text, content.html, _("Unsubscribe")
    if url not in text:
        text = f"{text.rstrip()}\n\n--\n{footer}\n{label}: {url}\n"
    if html is not None and url not in html:
        html = _END.sub(lambda end: str(_FOOTER.format(footer, url, label)) + end[0], html, 1)
    return replace(content, text=text, html=html)
