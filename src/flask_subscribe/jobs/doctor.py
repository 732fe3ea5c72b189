"""What `flask subscribe doctor` looks at. Each check yields findings, and changes nothing."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import jinja2
import sqlalchemy as sa

from .. import state
from ..config import Config
from ..delivery import heartbeat
from ..emails.kinds import list_mail
from ..emails.previews import of_text
from ..emails.render import templates
from ..errors import ConfigError, SchemaError, SubscribeError
from ..monitoring import advice, dns_records, status
from ..relays.relay import Relay, configured_relays
from ..store import admin_settings, database, schema, session
from ..transports.attempt import Failure
from ..transports.base import ConnectionLost
from ..transports.providers.client import ProviderTransport
from ..transports.smtp.client import SmtpTransport


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "error"]
    what: str
    fix: str = ""


Findings = Iterator[Finding]


def examine(selector: str | None) -> Findings:
    config, stored, relays = state.config(), True, []
    database_setting = (
        "SUBSCRIBE_DATABASE_URL" if config.database_url else "SQLALCHEMY_DATABASE_URI"
    )
    try:
        with database.engine().connect() as connection:
            schema.check(connection)  # first, since any query of ours would make missing tables
        config = admin_settings.load()
        yield Finding("ok", "The schema is up to date.")
    except SchemaError as error:
        stored = False
        what, _, fix = str(error).partition(". ")
        yield Finding("error", f"{what}.", fix)
    except sa.exc.DBAPIError:
        stored = False
        yield Finding("error", "The database is out of reach.", f"Check {database_setting}.")
    try:
        config.check()
        relays = configured_relays(config)
        yield Finding("ok", "The settings are complete.")
    except ConfigError as error:
        what, _, example = str(error).partition(" Example: ")
        yield Finding("error", what, example and f"For example: {example}")
    yield from _redis(config)
    if relays:
        yield from _base_url(config)
        for relay in relays:
            yield from _relay(relay)
        yield from _templates(config)
        if stored:
            yield from _delivery(config)
        yield from _domains(relays, selector)
    session.stop_reading()


def _base_url(config: Config) -> Findings:
    if config.root.startswith("https://"):
        yield Finding("ok", "The base URL uses https.")
    else:
        what = "The base URL is not https, and mail providers want that for one-click unsubscribe."
        yield Finding(
            "warning" if config.developing else "error", what, "Use https in SUBSCRIBE_BASE_URL."
        )
    if config.redirect_to:
        what = f"All mail goes to {config.redirect_to.address}."
        yield Finding("warning", what, "In production, unset SUBSCRIBE_REDIRECT_TO.")


def _relay(relay: Relay) -> Findings:
    name = f"The relay {relay.name!r}"
    if isinstance(relay.transport, SmtpTransport):
        yield _try_smtp(name, relay.transport)
    elif isinstance(relay.transport, ProviderTransport):
        yield _try_provider(name, relay.transport)
    elif relay.is_local_inbox:
        yield Finding(
            "warning",
            "Mail goes to the local inbox.",
            "Set SUBSCRIBE_SMTP_URL or SUBSCRIBE_PROVIDER_URL to send it.",
        )
    else:
        yield Finding("ok", f"{name} is your own transport, which was not tried.")


def _try_smtp(name: str, transport: SmtpTransport) -> Finding:
    try:
        transport.connect().close()
    except ConnectionLost as lost:
        what = f"{name} cannot be used: {lost.verdict}"
        return Finding("error", what, advice.advice_on(lost.verdict))
    server = transport.server
    if server.tls == "off" and not server.loopback:
        return Finding("warning", f"{name} is used without TLS.", "Remove ?tls=off from its URL.")
    how = "on loopback" if server.tls == "off" else "over verified TLS"
    login = ""
    if server.user:
        login = ", and accepts the token" if transport.tokens else ", and accepts the login"
    return Finding("ok", f"{name} answers {how}{login}.")


def _try_provider(name: str, transport: ProviderTransport) -> Finding:
    provider = transport.provider
    with closing(transport.connect()) as connection:
        verdict = connection.check()
    if verdict is None:
        return Finding("ok", f"{name} is {provider.title}, which accepts the key.")
    fix = advice.advice_on(verdict)
    if verdict.failure is Failure.UNKNOWN_ANSWER:
        return Finding("warning", f"{name} could not be checked: {verdict}", fix)
    if verdict.failure is Failure.KEY_REFUSED and provider.api.name == "mailgun":
        fix += " A key that may only send is refused here too. Then try `flask subscribe test`."
    return Finding("error", f"{name} cannot be used: {verdict}", fix)


def _redis(config: Config) -> Findings:
    from redis import RedisError

    from .runners.rq_runner import TickQueue

    if config.redis_url:
        try:
            state.current().keep(TickQueue).redis.ping()
            yield Finding("ok", "Redis answers.")
        except RedisError as error:
            what = f"Redis does not answer ({type(error).__name__})."
            yield Finding("error", what, "Start it, or correct SUBSCRIBE_REDIS_URL.")


def _templates(config: Config) -> Findings:
    """Compile ours, the host's overrides and its MJML, and render each kind of email."""
    loader, problems = templates.Loader(), set()
    environment = templates.environment(loader)
    hosts = config.app.jinja_env.list_templates(
        filter_func=lambda n: n.endswith(".mjml") or n.startswith("subscribe/")
    )
    for name in {*templates.ours(), *hosts}:
        try:
            environment.get_template(name)
        except (jinja2.TemplateSyntaxError, UnicodeError) as error:
            problems.add(f"{loader.locate(error) or name}: {getattr(error, 'message', error)}")
    for kind in list_mail.KINDS:
        try:
            of_text.sample(kind, config)
        except SubscribeError as error:
            problems.add(str(error))
    for problem in sorted(problems):
        yield Finding("error", problem, "Mend the template, or delete it to get ours back.")
    if not problems:
        yield Finding("ok", "Every template works.")


def _delivery(config: Config) -> Findings:
    found = status.report(config)
    ticking = not heartbeat.is_overdue(found.last_tick)
    if ticking:
        yield Finding("ok", "A tick ran lately.")
    for problem in found.problems:
        silence = not ticking and problem is found.problems[0]
        yield Finding("error" if problem.stuck or silence else "warning", problem.what, problem.fix)
    span, what = status.one_post(config)
    if span > timedelta(days=1):
        yield Finding("warning", what, "Raise SUBSCRIBE_BUDGET to what your relay allows.")
    else:
        yield Finding("ok", what)


def _domains(relays: list[Relay], selector: str | None) -> Findings:
    senders = [
        sender for relay in relays if not relay.is_local_inbox for sender in relay.senders.values()
    ]
    pairs = {
        (s.from_.address.partition("@")[2], s.envelope_from.partition("@")[2]) for s in senders
    }
    for domain, envelope in sorted(pairs):
        for check in dns_records.checks(domain, envelope, selector):
            level: Literal["warning", "error"] = "error" if check.certain else "warning"
            yield Finding(level if check.fix else "ok", check.what, check.fix)
