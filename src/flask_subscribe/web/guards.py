"""What stands between a stranger and an email: the limit per IP address, the honeypot, a captcha.

The limit needs the visitor's address, which is found also behind the host's own proxies.
"""

import re
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from flask import Flask, current_app, request, session
from flask.sessions import NullSession

from .. import hooks, state
from ..config import Config
from ..errors import ConfigError
from ..i18n import gettext as _
from ..subscribers.daily_limit import Asker
from .forms import CsrfForm, ReaderForm
from .pages import Refused

PER_VISITOR = "5/hour"
Address = IPv4Address | IPv6Address
_INSIDE = [
    ip_network(network)
    for network in (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16"),
        *("127.0.0.0/8", "::1/128", "fc00::/7", "fe80::/10"),
    )
]
_WITH_PORT = re.compile(r"\[(?P<v6>.+)\](:\d+)?|(?P<v4>[\d.]+):\d+")


def _limit_key() -> str:
    return str(_network(ipv6_prefix=64))


def _limiter(app_state: state.State) -> Any:
    """On a Flask object of its own: on the host's it would read and change the host's limits."""
    from flask_limiter import Limiter

    config = Config(app_state.app)
    url = config.redis_url or "memory://"
    return Limiter(
        _limit_key,
        app=Flask(__name__),
        storage_uri=url.replace("unix:", "redis+unix:", 1) if url.startswith("unix:") else url,
        storage_options={"socket_timeout": 0.3, "socket_connect_timeout": 0.3},  # type: ignore[dict-item]
        in_memory_fallback_enabled=True,
        strategy="moving-window",
        key_prefix=config.queue,
    )


def _explain_proxy(_app_state: state.State) -> None:
    state.log.warning(
        "Visitors' addresses are unknown, so the limit per IP address is off."
        " Have your proxy send the header X-Forwarded-For."
    )


def admit(form: ReaderForm, *, captcha: bool = True) -> bool:
    """For a request that would cause an email. False means: say the usual, and do nothing."""
    from flask_limiter import RateLimitExceeded

    app_state = state.current()
    if visitor_address() is None:
        app_state.keep(_explain_proxy)
    else:
        try:
            with app_state.keep(_limiter).shared_limit(PER_VISITOR, scope="form"):
                pass
        except RateLimitExceeded:
            # A form shows the message without the title, so the message gives the reason.
            message = _("There were too many tries from your network. Please try again in an hour.")
            raise Refused(429, _("Too many tries"), message) from None
    if captcha and not hooks.captcha_passed():
        raise Refused(
            400,
            _("The check failed"),
            _("We could not tell that you are a person. Please try again."),
        )
    return not form.website.data


def require_secret_key() -> None:
    """For the pages that know a visitor by their session, and keep a CSRF token there."""
    csrf_key = current_app.config.get("WTF_CSRF_SECRET_KEY", current_app.secret_key)
    if isinstance(session, NullSession) or not csrf_key:
        raise ConfigError(
            "SECRET_KEY is not set, and this page needs it to sign its forms."
            " Make one with: python -c 'import secrets; print(secrets.token_hex())'"
        )


def require_csrf_token() -> None:
    if not CsrfForm().validate():
        raise Refused(400, _("This page has expired"), _("Go back, reload it and try again."))


def visitor_address() -> Address | None:
    """None when nothing tells it, as behind a Unix socket with no forwarding header.

    Each proxy adds the address that it saw to the end of the list. So the last public address was
    added by a proxy of the host's, and any before it may be the visitor's invention.
    """
    hops = [*_forwarded_for(), request.remote_addr or ""]
    found = None
    for hop in filter(None, map(_parse, reversed(hops))):
        found = hop
        if not any(hop in network for network in _INSIDE):
            break
    return found


def _network(ipv6_prefix: int) -> str | None:
    """The visitor's address or, since IPv6 gives each visitor a great many, its block."""
    found = visitor_address()
    if isinstance(found, IPv6Address):
        return str(ip_network((int(found), ipv6_prefix), strict=False))
    return str(found) if found else None


def asker() -> Asker:
    """A /48 is what one customer can get, so it takes one turn at the form's share of the budget.

    A browser that asked for a page can reload it. A script or a program means each request.
    """
    wants_a_page = "text/html" in request.accept_mimetypes.values()
    return Asker(_network(ipv6_prefix=48), may_have_reloaded=wants_a_page)


def _forwarded_for() -> list[str]:
    headers = request.headers
    if listed := headers.get("X-Forwarded-For") or headers.get("X-Real-IP"):
        return listed.split(",")
    return re.findall(r'(?i)\bfor="?([^";,]+)', headers.get("Forwarded", ""))  # RFC 7239


def _parse(text: str) -> Address | None:
    text = text.strip()
    if with_port := _WITH_PORT.fullmatch(text):
        text = with_port["v6"] or with_port["v4"]
    try:
        parsed = ip_address(text)
    except ValueError:
        return None
    return getattr(parsed, "ipv4_mapped", None) or parsed
