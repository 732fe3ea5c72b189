"""Mending MJML that reads well in a template, but that the compiler would take wrongly."""

import re
import secrets

from markupsafe import Markup

_TAG = re.compile(r"<!--.*?-->|<(?P<closing>/?)(?P<name>mj-[\w-]+)[^<>]*?(?P<empty>/?)>", re.DOTALL)
_TEXT = re.compile(r"(<mj-text\b[^<>]*(?<!/)>)((?:[^<]++|<(?!/?mj-))*+)(?=</mj-text>)")
_EMPTY_TEXT = re.compile(r"<mj-text\b[^<>]*(?<!/)>\s*</mj-text>")
_COMMENT = re.compile(r"<!--(.*?)-->", re.DOTALL)  # in which XML allows no "--"
_NOT_ASCII = re.compile(r"[^\t\n\r -~]+")
_TITLE = re.compile(r"(<mj-title\b[^<>]*(?<!/)>)(.*?)(?=</mj-title>)", re.DOTALL)
_START_TAG = re.compile(r"""<\w(?:[^<>"']++|"[^"]*+"|'[^']*+')*+>""")
_ATTRIBUTE = re.compile(r"""(?<=\s)(?P<name>[\w:-]+)\s*=\s*(?P<value>"[^"]*"|'[^']*')""")
# The compiler writes an attribute as Rust writes a string, with a backslash before each of these.
_GARBLED = re.compile(r'["\\\t\n\r]')
_KEEPS_ITS_LINES = ("href", "src", "alt", "title")

_SHIELD = f"shield{secrets.token_hex(8)}"
_SHIELD_TAG = re.compile(f"</?{_SHIELD}>")
_SHIELDED = re.compile(f"<{_SHIELD}>(.*?)</{_SHIELD}>", re.DOTALL)
_STAND_IN = re.compile(rf"{_SHIELD}n(\d+)n")


def lift_components_out_of_text(mjml: str) -> str:
    """Blocks such as `body` stand inside an <mj-text>, where a component would be sent as a tag.

    So the text is closed before the component, and opened again after it.
    """
    pieces: list[str] = []
    open_tags: list[re.Match[str]] = []
    position, lifted = 0, False
    for tag in _TAG.finditer(mjml):
        if not tag["name"]:
            continue
        pieces.append(mjml[position : tag.start()])
        position = tag.end()
        if tag["closing"] and open_tags:
            open_tags.pop()
        text = open_tags[-1] if open_tags and open_tags[-1]["name"] == "mj-text" else None
        if text and not tag["closing"]:
            pieces.append("</mj-text>")
            lifted = True
        pieces.append(tag[0])
        if text and (tag["closing"] or tag["empty"]):
            pieces.append(text[0])
        if not tag["closing"] and not tag["empty"]:
            open_tags.append(tag)
    return _EMPTY_TEXT.sub("", "".join(pieces) + mjml[position:]) if lifted else mjml


def with_quotable_title(mjml: str) -> str:
    """The compiler copies the title into an attribute, which a quotation mark would end."""
    return _TITLE.sub(lambda found: found[1] + found[2].replace('"', "&quot;"), mjml)


def shielded(html: str) -> Markup:
    """Marks HTML that a template prints, for `Shield` to find."""
    return Markup(f"<{_SHIELD}>{_SHIELD_TAG.sub('', html)}</{_SHIELD}>")


class Shield:
    """The compiler takes HTML for XML, and so refuses much that is good. It also drops white space
    and garbles attributes that are not plain ASCII. So all that passes it as stand-ins.
    """

    def __init__(self) -> None:
        self._hidden: list[str] = []
        self._numbers: dict[str, int] = {}

    def hide_printed(self, mjml: str) -> str:
        return _SHIELDED.sub(lambda found: self._keep(found[1]), mjml)

    def hide_texts(self, mjml: str) -> str:
        mjml = _TEXT.sub(lambda found: found[1] + self._keep(found[2]), mjml)
        mjml = _COMMENT.sub(lambda found: f"<!--{self._keep(found[1])}-->", mjml)
        mjml = _TITLE.sub(lambda found: found[1] + self._keep(found[2]), mjml)
        mjml = _START_TAG.sub(lambda tag: _ATTRIBUTE.sub(self._hide_in_attribute, tag[0]), mjml)
        return _NOT_ASCII.sub(lambda found: self._keep(found[0]), mjml)

    def _hide_in_attribute(self, attribute: re.Match[str]) -> str:
        name, value = attribute["name"], attribute["value"][1:-1]
        if name not in _KEEPS_ITS_LINES:  # the compiler may split it at spaces, as it does padding
            value = re.sub(r"[\t\n\r]", " ", value)
        value = _GARBLED.sub(lambda found: self._keep(found[0].replace('"', "&quot;")), value)
        return f'{name}="{value}"'

    def restore(self, html: str) -> str:
        html = _STAND_IN.sub(lambda found: self.restore(self._hidden[int(found[1])]), html)
        return _SHIELD_TAG.sub("", html)  # one whose partner a filter cut off

    def _keep(self, text: str) -> str:
        if text not in self._numbers:  # equal names, as of a font, must stay equal
            self._numbers[text] = len(self._hidden)
            self._hidden.append(text)
        return f"{_SHIELD}n{self._numbers[text]}n"
