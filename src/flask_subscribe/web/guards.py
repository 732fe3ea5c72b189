"""What stands between a stranger and an email: the limit per IP address, the honeypot, a captcha."""

from typing import Any

from flask import Flask, current_app, session
from flask.sessions import NullSession

from .. import hooks, state
from ..config import Config
from ..errors import ConfigError
from ..i18n import gettext as _
from . import visitors
from .forms import CsrfForm, ReaderForm
from .pages import Refused

PER_VISITOR = "5/hour"


def _limit_key() -> str:
    return str(visitors.network(ipv6_prefix=64))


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
    if visitors.address() is None:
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
