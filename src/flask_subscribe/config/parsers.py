"""Each function turns a raw setting, which may be a string, into its value or raises.

Libraries are imported on use, so that a host does not load those of settings that it leaves unset.
"""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from zoneinfo import available_timezones

import sqlalchemy as sa

from .. import addresses
from ..characters import is_one_line
from ..values import CADENCES

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
COLOR_NAMES = ("accent", "background", "surface", "text")
MAX_WINDOW = 31 * 86400
_UTM_NAMES = ("source", "medium", "campaign")
_UTM_DEFAULTS = {"utm_source": "newsletter", "utm_medium": "email"}  # a campaign is an email's own


class Window(NamedTuple):
    limit: int
    seconds: int


Budget = tuple[Window, ...]  # shortest window first; empty means unlimited


def text(raw: Any) -> str:
    # `from_prefixed_env` turns a value that looks like a number into one.
    if isinstance(raw, bool) or not isinstance(raw, str | int | float):
        raise ValueError("it must be text")
    return str(raw).strip()


def line(raw: Any) -> str:
    value = text(raw)
    if not is_one_line(value) or len(value) > 200:
        raise ValueError("it must be one line of at most 200 characters")
    return value


def secret(raw: Any) -> str:
    """One that can stand in a header."""
    if not re.fullmatch(r"[ -~]+", text(raw)):
        raise ValueError("it must be one line of ASCII")
    return text(raw)


def flag(raw: Any) -> bool:
    word = one_of("true", "1", "yes", "on", "false", "0", "no", "off")(str(raw))
    return word in ("true", "1", "yes", "on")


def whole(least: int, most: int) -> Callable[[Any], int]:
    def parse(raw: Any) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", text(raw)) or not least <= int(raw) <= most:
            raise ValueError(f"it must be a whole number from {least} to {most}")
        return int(raw)

    return parse


def one_of(*words: str) -> Callable[[Any], str]:
    def parse(raw: Any) -> str:
        if text(raw).lower() not in words:
            raise ValueError(f"it must be one of {', '.join(words)}")
        return text(raw).lower()

    return parse


def mapping(raw: Any, allowed: tuple[str, ...] = ()) -> dict[str, Any]:
    if not isinstance(raw, Mapping):
        raise ValueError("it must be a dict")
    # Keys that come from environment variables are usually in upper case.
    values = {text(key).lower(): value for key, value in raw.items()}
    for key in values:
        if allowed and key not in allowed:
            raise ValueError(f"{key!r} is not one of {', '.join(allowed)}")
    return values


def text_mapping(*allowed: str) -> Callable[[Any], dict[str, str]]:
    return lambda raw: {key: text(value) for key, value in mapping(raw, allowed).items()}


def web_url(raw: Any) -> str:
    value = text(raw)
    url = urlsplit(value)
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
        raise ValueError("it must be a full http or https URL")
    if not url.hostname.isascii():
        host = url.netloc.rpartition("@")[2].partition(":")[0]  # as it was typed
        value = value.replace(host, addresses.ascii_domain(host), 1)
    if not re.fullmatch(r"[!-~]{1,500}", value) or set(value) & set('<>"'):
        raise ValueError("it must have no spaces, and be ASCII apart from its host")
    return value


def root_url(raw: Any) -> str:
    if set(web_url(raw)) & set("?#@"):
        raise ValueError("it must have no login, query or fragment")
    return web_url(raw).rstrip("/")


def link(raw: Any) -> str:
    return text(raw) if text(raw).startswith("/") else web_url(raw)


def prefix(raw: Any) -> str:
    if not re.fullmatch(r"(/[\w.~-]+)+/?", text(raw), re.ASCII):
        raise ValueError("it must be a path that starts with /")
    return text(raw).rstrip("/")


def own_mailbox(raw: Any) -> addresses.Mailbox:
    """One of the site's addresses. Its case is kept, and `localhost` will do."""
    name, address = addresses.split_name(line(raw))
    if not re.fullmatch(r"[\w.+=-]+@[a-z0-9-]+(\.[a-z0-9-]+)*", address, re.ASCII | re.IGNORECASE):
        address = addresses.normalize(address)
    return addresses.Mailbox(line(name), address)  # decoded, it may hold anything


def is_loopback(host: str) -> bool:
    return host.lower() in ("localhost", "::1") or bool(re.fullmatch(r"127(\.\d+){3}", host))


def database_url(raw: Any) -> sa.URL:
    try:
        url = raw if isinstance(raw, sa.URL) else sa.make_url(text(raw))
    except (sa.exc.ArgumentError, ValueError):
        raise ValueError("it must be a database URL, as SQLAlchemy writes them") from None
    if url.get_backend_name() not in ("sqlite", "postgresql", "mysql", "mariadb"):
        raise ValueError("it must start with sqlite, postgresql, mysql or mariadb")
    return url


def redis_url(raw: Any) -> str:
    from redis.connection import parse_url

    try:
        parse_url(text(raw))  # type: ignore[no-untyped-call, unused-ignore]
    except ValueError:
        raise ValueError("it must be a redis://, rediss:// or unix:// URL") from None
    return text(raw)


def budget(raw: Any) -> Budget:
    if line(raw).lower() == "unlimited":
        return ()
    # The notation also separates rates by commas, so it would read "1/second; 1,000/day" as 0 a day.
    if grouped := re.search(r"\d+(?:([,. '’_\xa0\u202f])\d{3})+(?=\s*(?:/|per))", line(raw), re.I):
        mark = {",": "comma", ".": "dot"}.get(grouped[1], "separator")
        digits = re.sub(r"\D", "", grouped[0])
        raise ValueError(
            f"it must have no {mark} within a number: write {digits}, not {grouped[0]}"
        )
    import limits

    try:
        windows = [Window(item.amount, item.get_expiry()) for item in limits.parse_many(line(raw))]
    except ValueError:
        raise ValueError("it must be one or more rates, or 'unlimited'") from None
    if any(not 0 < w.limit <= 10**9 or not 0 < w.seconds <= MAX_WINDOW for w in windows):
        raise ValueError("each rate must allow at least one email, in a month or less")
    return tuple(sorted(windows, key=lambda window: (window.seconds, window.limit)))


@cache
def zone_names() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime", "Factory"})


def zone(raw: Any) -> str:
    if text(raw) not in zone_names():
        raise ValueError("it must be the name of an IANA time zone")
    return text(raw)


def weekday(raw: Any) -> int:
    return WEEKDAYS.index(one_of(*WEEKDAYS)(raw))


def cadences(raw: Any) -> tuple[str, ...]:
    words = raw.replace(",", " ").split() if isinstance(raw, str) else list(raw)
    chosen = {one_of(*CADENCES)(word) for word in words} - {"none"}
    if not chosen:
        raise ValueError("it must name at least one cadence")
    return tuple(cadence for cadence in CADENCES if cadence in chosen)


def color(raw: Any) -> str:
    value = text(raw).lower()
    if not re.fullmatch(r"#([0-9a-f]{3}){1,2}", value):
        raise ValueError(f"{value!r:.40} is not a colour such as '#2456d6'")
    return value if len(value) == 7 else "#" + "".join(digit * 2 for digit in value[1:])


def colors(raw: Any) -> dict[str, str]:
    return {name: color(value) for name, value in mapping(raw, COLOR_NAMES).items()}


def fonts(raw: Any) -> dict[str, str]:
    """CSS font stacks by their use. One stack alone serves for headings and the body."""
    if isinstance(raw, str) and not raw.lstrip().startswith("{"):
        raw = {"heading": raw, "body": raw}
    stacks = {}
    for use, value in mapping(raw, ("heading", "body", "code")).items():
        stacks[use] = text(value).replace('"', "'")
        names = stacks[use].split(",")
        if not all(re.fullmatch(r"[\w .-]+|'[\w .-]+'", name.strip()) for name in names):
            raise ValueError(f"{use} must be font names, separated by commas")
    return stacks


def recent_posts(raw: Any) -> int:
    """How many. True means three."""
    if isinstance(raw, bool) or not str(raw).strip().isdecimal():
        return 3 if flag(raw) else 0
    return whole(0, 10)(raw)


def utm_tags(raw: Any) -> dict[str, str]:
    """The query parameters for the blog's analytics, or none if links are left alone."""
    if not isinstance(raw, Mapping):
        try:
            return dict(_UTM_DEFAULTS) if flag(raw) else {}
        except ValueError:
            raise ValueError("it must be True, False or a dict") from None
    tags = dict(_UTM_DEFAULTS)
    for key, value in mapping(raw).items():
        name = key.removeprefix("utm_")
        if name not in _UTM_NAMES:
            raise ValueError(f"{key!r} is not one of {', '.join(_UTM_NAMES)}")
        if not line(value):
            raise ValueError(f"{key!r} is empty")
        tags[f"utm_{name}"] = line(value)
    return tags
