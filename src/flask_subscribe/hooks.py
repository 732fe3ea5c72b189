"""Every call of a function that the host registered, and every check of what it answers.

A hook may be a plain function or an `async def`. A mistake in one must never pass for a yes, or
for mail that was sent.
"""

import inspect
import re
from collections.abc import AsyncIterable, Callable, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import urljoin

from blinker import Signal
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from . import addresses, event_loop, state
from .config import Config
from .errors import ConfigError, InvalidAddress
from .values import Message, Post, Refusal, Topic, TransportFunction

# What Flask accepts from a view, apart from a WSGI app. A login check such as Flask-Login's
# `login_required` returns one of these to turn a visitor away, and they are all truthy.
_RESPONSE_TYPES = (str, bytes, bytearray, Mapping, list, tuple, Iterator, AsyncIterable)


class NoToken(Exception):
    """The smtp_token function failed. The text says how, and holds no secret."""


def check_callable(hook: str, function: Any, *parameters: str) -> None:
    """Refuse, when it is registered, a hook that could not be called with these parameters."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(*parameters)
    except TypeError:
        raise ConfigError(
            f"@subscribe.{hook} needs a function such as `def {hook}({', '.join(parameters)})`,"
            f" not {function!r:.80}."
        ) from None
    except ValueError:
        pass  # some built-in functions do not tell their signature


def _call(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    result = function(*arguments, **options)
    while inspect.isawaitable(result):
        result = event_loop.wait_for(result)
    return result


def _means_yes(hook: str, answer: object) -> bool:
    if not answer:
        return False
    is_wsgi_app = callable(answer)
    is_client_response = hasattr(answer, "status_code")  # of httpx or requests
    if isinstance(answer, _RESPONSE_TYPES) or is_wsgi_app or is_client_response:
        state.log.warning(
            "The %s returned a %s, which counts as no. It should return True or False.",
            hook,
            type(answer).__name__,
        )
        return False
    return True


def ask_admin_guard() -> bool | Response:
    """Whether this request may use the admin area, or the response that turns it away."""
    guard = state.current().hooks.admin_guard
    if guard is None:
        return False
    try:
        answer = _call(guard)
    except HTTPException:
        raise
    except Exception as error:  # such as `current_user.is_admin` for an anonymous user
        state.log.warning("The admin guard raised %r, so the visitor was turned away.", error)
        return False
    if isinstance(answer, Response):
        return answer
    return _means_yes("admin_guard", answer)


def captcha_passed() -> bool:
    verifier = state.current().hooks.captcha_verifier
    return verifier is None or _means_yes("captcha_verifier", _call(verifier))


def signed_in_reader() -> str | None:
    """The address of the reader who is signed in to the host, if any."""
    loader = state.current().hooks.reader_loader
    if loader is None:
        return None
    try:
        return addresses.normalize(_call(loader))
    except (InvalidAddress, AttributeError):  # the latter: `current_user.email` of nobody
        return None


def topics() -> list[Topic]:
    """The topics on offer, each key once."""
    loader = state.current().hooks.topics_loader
    if loader is None:
        return []
    loaded = _call(loader)
    if isinstance(loaded, AsyncIterable):
        loaded = event_loop.wait_for(_collect(loaded))
    found = list(loaded) if isinstance(loaded, Iterable) else [loaded]
    for topic in found:
        if not isinstance(topic, Topic):
            raise ConfigError(
                f"The topics_loader must return a list of Topic(key, name), not {topic!r:.80}."
            )
    return list({topic.key: topic for topic in found}.values())


async def _collect(items: AsyncIterable[Any]) -> list[Any]:
    return [item async for item in items]


def watcher_of(model: type) -> Callable[[Any], object] | None:
    """The function that watches a model or, failing that, its nearest base class."""
    watchers = state.current().hooks.watchers
    return next((watchers[base] for base in model.__mro__ if base in watchers), None)


def as_posts(row: object) -> list[Post]:
    """What the host makes of a watched row. A draft has none."""
    watcher = watcher_of(type(row))
    made = _call(watcher, row) if watcher else None
    items = made if isinstance(made, list | tuple | Iterator) else [made]
    # False is as in `return article.published and Post(...)`.
    posts = [item for item in items if item is not None and item is not False]
    for post in posts:
        if not isinstance(post, Post):
            raise ConfigError(
                f"@subscribe.watch must return a Post, a list of them or None, not {post!r:.80}."
            )
    if len({str(post.id) for post in posts}) < len(posts):
        raise ConfigError(
            "@subscribe.watch returned two posts with one id. Give each its own, such as"
            " f'{article.id}-{language}'."
        )
    return posts


def rewrite_image(url: str) -> str:
    rewriter = state.current().hooks.image_rewriter
    if rewriter is None:
        return url
    try:
        return urljoin(url, str(_call(rewriter, url) or url))
    except Exception:  # a picture that some cannot see is better than mail that nobody gets
        state.log.exception("The image_rewriter failed, so the image stays as it is.")
        return url


def transports(config: Config) -> Mapping[str, TransportFunction]:
    """The host's transports, by sender."""
    registered = state.current().hooks.transports
    _check_senders("transport", registered, config)
    return registered


def _check_senders(hook: str, senders: Iterable[str], config: Config) -> None:
    """Settings can change, so these names are checked on use."""
    for sender in senders:
        if sender not in config.sender_names:
            raise ConfigError(
                f"@subscribe.{hook}({sender!r}) names no sender. Add it to SUBSCRIBE_SENDERS,"
                f" or use one of: {', '.join(config.sender_names)}."
            )


def transport_of(sender: str, config: Config) -> TransportFunction | None:
    """A sender that has no transport and no server of its own uses the default's transport."""
    registered = transports(config)
    if sender in registered:
        return registered[sender]
    return registered.get(config.server_owner(sender))


def deliver(transport: TransportFunction, message: Message) -> None:
    """Returns once the transport has taken the message. Raises Refusal if it has not."""
    result = _call(transport, message)
    if isinstance(result, Refusal):
        raise result
    if result is False:
        raise Refusal("fail", "The transport returned False.")
    status = getattr(result, "status_code", None)  # as in `return httpx.post(...)`
    if isinstance(status, int) and status >= 300:
        is_about_us = status in (401, 403, 429) or not 400 <= status < 500
        raise Refusal("pause" if is_about_us else "fail", f"The provider answered {status}.")
    if inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise Refusal("pause", "The transport uses `yield`, so its code never runs.")


def smtp_token_of(sender: str, config: Config) -> Callable[[], object] | None:
    """A token belongs to one server's login, and serves the senders that use that server."""
    registered = state.current().hooks.smtp_tokens
    _check_senders("smtp_token", registered, config)
    for name in registered:
        if config.server_owner(name) != name:
            raise ConfigError(
                f"@subscribe.smtp_token({name!r}) needs an smtp_url for that sender in"
                " SUBSCRIBE_SENDERS, since a token never goes to another sender's server."
            )
    return registered.get(config.server_owner(sender))


def smtp_token(function: Callable[[], object]) -> str:
    """Raises NoToken. Only types are named: an error or an answer could hold a secret."""
    try:
        token = _call(function)
    except Exception as error:
        raise NoToken(f"it raised {type(error).__name__}") from None
    if not token:
        raise NoToken("it returned nothing")
    if not isinstance(token, str):
        raise NoToken(f"it returned a value of type {type(token).__name__}")
    if not re.fullmatch(r"[!-~]+", token.strip()):
        raise NoToken("it returned text with a space, or with a character that no token has")
    return token.strip()


def send_signal(signal: Signal, **values: Any) -> None:
    """Tell every receiver, and log what any of them raises."""
    if signal.is_muted:
        return
    app = state.current().app
    for receiver in signal.receivers_for(app):
        try:
            _call(receiver, app, **values)
        except Exception:
            state.log.exception("A receiver of a signal failed.")
