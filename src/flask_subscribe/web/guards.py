"""What stands between a stranger and an email: the limit per IP address, the honeypot, a captcha."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from flask import Flask, request

from .. import hooks, state
from ..config import Config
from ..i18n import gettext as _
from .forms import CsrfForm, ReaderForm
from .pages import Refused

PER_VISITOR = "5/hour"
_INSIDE = [
    ip_network(network)
    for network in (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16"),
        *("127.0.0.0/8", "::1/128", "fc00::/7", "fe80::/10"),
    )
]


def _parse(text: str | None) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address((text or "").strip())
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def visitor() -> IPv4Address | IPv6Address | None:
    """None when all that we can see is a proxy."""
    peer = _parse(request.remote_addr)
    forwarded = request.headers.get("X-Forwarded-For")
    if peer is None or forwarded is None or _parse(forwarded.split(",")[0]) == peer:
        return peer
    return None if any(peer in network for network in _INSIDE) else peer


def _limit_key() -> str:
    address = visitor()
    if isinstance(address, IPv6Address):  # one visitor has a whole /64 to choose from
        return str(ip_network((int(address), 64), strict=False))
    return str(address)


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
        "A proxy hides visitors' addresses, so the limit per IP address is off. To turn it on:"
        " app.wsgi_app = werkzeug.middleware.proxy_fix.ProxyFix(app.wsgi_app, x_for=1)"
    )


def admit(form: ReaderForm, *, captcha: bool = True) -> bool:
    """For a request that would cause an email. False means: say the usual, and do nothing."""
    from flask_limiter import RateLimitExceeded

    app_state = state.current()
    if visitor() is None:
        app_state.keep(_explain_proxy)
    else:
        try:
            with app_state.keep(_limiter).shared_limit(PER_VISITOR, scope="form"):
                pass
        except RateLimitExceeded:
            raise Refused(429, _("Too many tries"), _("Please try again in an hour.")) from None
    if captcha and not hooks.captcha_passed():
        raise Refused(
            400,
            _("The check failed"),
            _("We could not tell that you are a person. Please try again."),
        )
    return not form.website.data


def require_csrf_token() -> None:
    if not CsrfForm().validate():
        raise Refused(400, _("This page has expired"), _("Go back, reload it and try again."))


def source() -> str:
    """For the consent record."""
    parts = ["form"]
    page = (request.referrer or "")[:300].partition("?")[0]
    page = "".join(filter(str.isprintable, page))
    is_ours = f"{state.config().url_prefix}/" in page  # and so may have a token in it
    if page and not is_ours:
        parts.append(f"on {page[:130]}")
    if address := visitor():
        parts.append(f"from {address}")
    return " ".join(parts)[:200]
