"""Who sends mail, and through which SMTP server. `provider_url.py` has the other way out."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from ..addresses import Mailbox
from . import extra_headers, host_names, provider_url
from .parsers import (
    Budget,
    budget,
    is_loopback,
    mapping,
    one_of,
    own_mailbox,
    root_url,
    text,
    text_mapping,
    whole,
)
from .provider_url import ProviderApi


@dataclass(frozen=True)
class SmtpServer:
    host: str
    port: int
    tls: str  # "implicit", "starttls" or "off"
    user: str | None = None
    password: str = field(default="", repr=False)
    loopback: bool = False
    ehlo: str | None = None
    max_messages: int | None = None  # for each connection


@dataclass(frozen=True)
class Sender:
    """A From, with the relay and the template source that go with it."""

    name: str
    from_: Mailbox
    reply_to: Mailbox | None
    envelope_from: str
    relay: str
    server: SmtpServer | ProviderApi | None
    budget: Budget
    headers: Mapping[str, str]
    template_url: str | None
    template_headers: Mapping[str, str]


def smtp_server(raw: Any) -> SmtpServer:
    # No message here quotes the URL, which has a password in it.
    try:
        url = urlsplit(text(raw))
        host, port = url.hostname, url.port
    except ValueError:
        host = None
    if not host or url.path.strip("/") or url.fragment or url.scheme not in ("smtp", "smtps"):
        raise ValueError("it must be an smtp:// or smtps:// URL, with the login percent-encoded")
    options = _smtp_options(url.query)
    loopback = is_loopback(host)
    if url.scheme == "smtps":
        if "tls" in options:
            raise ValueError("?tls= is for smtp://, since smtps:// always has TLS")
        tls = "implicit"
    elif options.get("tls", "off" if loopback else "on") == "off":
        tls = "off"
    else:
        tls = "starttls"
    return SmtpServer(
        host,
        port or {"implicit": 465, "starttls": 587, "off": 25}[tls],
        tls,
        user=unquote(url.username or "", errors="surrogateescape") or None,
        password=unquote(url.password or "", errors="surrogateescape"),
        loopback=loopback,
        ehlo=options.get("ehlo"),
        max_messages=options.get("max_messages"),
    )


def _smtp_options(query: str) -> dict[str, Any]:
    known: dict[str, tuple[Callable[[str], Any], str]] = {
        "tls": (one_of("on", "off"), "on or off"),
        "ehlo": (host_names.chosen_ehlo, "a host name or an IP address"),
        "max_messages": (whole(1, 1_000_000), "a whole number from 1 to 1000000"),
    }
    options = {}
    for name, value in parse_qsl(query, keep_blank_values=True):
        if name not in known or name in options:
            raise ValueError("its options are tls, ehlo and max_messages, each at most once")
        parse, expected = known[name]
        try:
            options[name] = parse(value)
        except ValueError:
            raise ValueError(f"?{name}= must be {expected}, with & before another option") from None
    return options


def named_senders(raw: Any) -> dict[str, dict[str, Any]]:
    fields: dict[str, Callable[[Any], Any]] = {
        "from": own_mailbox,
        "reply_to": own_mailbox,
        "envelope_from": own_mailbox,
        "smtp_url": smtp_server,
        "provider_url": provider_url.parse,
        "budget": budget,
        "headers": extra_headers.parse,
        "template_url": root_url,
        "template_headers": text_mapping(),
    }
    parsed: dict[str, dict[str, Any]] = {}
    for name, values in mapping(raw).items():
        if name == "default" or not re.fullmatch(r"[a-z0-9_-]{1,64}", name):
            raise ValueError(f"{name!r} cannot be a sender's name")
        parsed[name] = {}
        for key, value in mapping(values, tuple(fields)).items():
            try:
                parsed[name][key] = fields[key](value)
            except ValueError as error:
                raise ValueError(f"in {key!r} of {name!r}, {error}") from None
        if parsed[name].keys() >= {"smtp_url", "provider_url"}:
            raise ValueError(f"{name!r} has both an smtp_url and a provider_url")
    return parsed
