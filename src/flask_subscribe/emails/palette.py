"""An email's colours. From the few that a host gives, the rest are derived to stay readable."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from ..config import parsers
from .memo import Constant

ACCENT = "#2456d6"
DARK_SURFACE = "#1d1e22"
_RGB = re.compile(r"rgba?\((\d{1,3})[, ]+(\d{1,3})[, ]+(\d{1,3})(?:[, /]+1)?\)")
_NAMED = {
    "black": "#000000",
    "white": "#ffffff",
    "gray": "#808080",
    "grey": "#808080",
    "red": "#ff0000",
    "green": "#008000",
    "blue": "#0000ff",
    "navy": "#000080",
    "orange": "#ffa500",
    "purple": "#800080",
    "yellow": "#ffff00",
}
_READABLE = 4.6  # WCAG's 4.5, with room for rounding


@dataclass(frozen=True)
class Palette(Constant):
    accent: str
    on_accent: str
    link: str
    background: str
    surface: str
    text: str
    muted: str
    footer: str
    rule: str
    wash: str


def parse(css: str) -> str | None:
    """A CSS colour as #rrggbb. None if it is transparent, or in a form that is seldom used."""
    css = css.strip().lower()
    css = _NAMED.get(css, css)
    if found := _RGB.fullmatch(css):
        return "#" + bytes(min(int(channel), 255) for channel in found.groups()).hex()
    try:
        return parsers.color(css)
    except ValueError:
        return None


def is_grey(color: str) -> bool:
    return max(_channels(color)) - min(_channels(color)) < 40


def for_light_and_dark(color: str) -> str:
    """The nearest shade that stands out on both a white card and a dark one."""
    toward = "#000000" if contrast(color, "#ffffff") < contrast(color, DARK_SURFACE) else "#ffffff"
    shades = [_mix(color, toward, step / 20) for step in range(21)]
    return max(shades, key=lambda c: min(contrast(c, "#ffffff"), contrast(c, DARK_SURFACE), 3.8))


def _channels(color: str) -> bytes:
    return bytes.fromhex(color[1:])


def _mix(color: str, other: str, share: float) -> str:
    pairs = zip(_channels(color), _channels(other), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()


def _luminance(color: str) -> float:
    values = (channel / 255 for channel in _channels(color))
    red, green, blue = (v / 12.92 if v <= 0.04045 else ((v + 0.055) / 1.055) ** 2.4 for v in values)
    return float(0.2126 * red + 0.7152 * green + 0.0722 * blue)


@lru_cache(maxsize=1024)
def contrast(color: str, other: str) -> float:
    darker, lighter = sorted((_luminance(color), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def _opposite(color: str) -> str:
    return max("#ffffff", "#000000", key=lambda ink: contrast(ink, color))


@lru_cache
def readable(color: str, on: str) -> str:
    shades = (_mix(color, _opposite(on), step / 20) for step in range(21))
    return next((shade for shade in shades if contrast(shade, on) >= _READABLE), _opposite(on))


@lru_cache
def _derive(accent: str, surface: str, background: str | None, text: str | None) -> Palette:
    dark = _opposite(surface) == "#ffffff"
    background = background or _mix(surface, "#000000", 0.35 if dark else 0.045)
    text = readable(text or ("#e9e9ec" if dark else "#1c1d21"), surface)
    muted, wash = _mix(text, surface, 0.36), _mix(surface, text, 0.06)
    return Palette(
        accent=accent,
        on_accent=_opposite(accent),
        link=readable(accent, wash),
        background=background,
        surface=surface,
        text=text,
        muted=readable(readable(muted, wash), surface),
        footer=readable(muted, background),
        rule=_mix(surface, text, 0.14),
        wash=wash,
    )


def palettes(colors: Mapping[str, str], accent: str | None = None) -> tuple[Palette, Palette]:
    """The colours as sent, and those for a reader in dark mode."""
    accent = accent or colors.get("accent", ACCENT)
    background, text = colors.get("background"), colors.get("text")
    surface = colors.get("surface", "#ffffff")
    if "surface" not in colors and text and _opposite(text) == "#000000":
        surface = _mix(background or "#131417", "#ffffff", 0.05)  # light text wants a dark card
    given = _derive(accent, surface, background, text)
    if _opposite(surface) == "#ffffff":
        return given, given
    return given, _derive(accent, DARK_SURFACE, None, None)
