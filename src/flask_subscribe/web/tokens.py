"""The first step of every page that a mailed link opens."""

from .. import i18n
from ..subscribers import links
from . import pages


def open_link(token: str, *purposes: str) -> links.Link:
    link = links.read(token, *purposes)
    if link is None:
        raise pages.unknown_link()
    if link.subscriber.language:
        i18n.speak(link.subscriber.language)
    return link
