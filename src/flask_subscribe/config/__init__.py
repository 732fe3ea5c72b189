"""Settings. They are read from `app.config` on use, because hosts change it after `init_app`."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, Generic, TypeVar, cast
from urllib.parse import urlsplit

from flask import Flask

from ..addresses import Mailbox
from ..errors import ConfigError, InvalidInput
from ..values import CADENCES
from . import extra_headers, host_mail, languages
from . import parsers as p
from . import wording as w
from .provider_url import PROVIDERS, ProviderApi
from .provider_url import parse as provider_api
from .senders import Sender, SmtpServer, named_senders, smtp_server

T = TypeVar("T")

DEFAULT = "default"
DEVELOPMENT_URL = "http://localhost:5000"  # stands in for a base URL that is not set
_OWN_SERVER = {"smtp_url", "provider_url"}  # the keys by which a sender has one
_IN_HOSTS_MAIL_SETTINGS: dict[str, tuple[str, Callable[[Mapping[str, Any]], object]]] = {
    "from": ("MAIL_DEFAULT_SENDER", host_mail.sender),
    "smtp_url": ("MAIL_SERVER", host_mail.server),
}
SETTINGS: dict[str, "Setting[Any]"] = {}


class Setting(Generic[T]):
    """`SUBSCRIBE_<NAME>`, where the name is that of the attribute of `Config`."""

    def __init__(self, parse: Callable[[Any], T], default: Any, example: Any = None) -> None:
        self.convert, self.default = parse, default
        self._convert_text = lru_cache(maxsize=16)(parse)  # unlike a dict, text cannot change
        self.example = default if example is None else example

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name.rstrip("_")
        self.key = f"SUBSCRIBE_{self.name.upper()}"
        SETTINGS[self.name] = self

    def __get__(self, config: "Config", owner: type) -> T:
        if self.name not in config.parsed:
            config.parsed[self.name] = self.parse(config.raw(self.name))
        return cast(T, config.parsed[self.name])

    def parse(self, raw: Any) -> T | None:
        try:
            if isinstance(raw, str):
                return self._convert_text(raw)
            return None if raw is None else self.convert(raw)
        except (ValueError, TypeError) as error:
            raise self.error(f"is malformed: {str(error).rstrip('.')}") from None

    def error(self, problem: str) -> ConfigError:
        return _error_about({self: problem})


def _error_about(problems: Mapping[Setting[Any], str]) -> ConfigError:
    """One error for several settings, so that they need not be found one start at a time."""
    what = " ".join(f"{setting.key} {problem}." for setting, problem in problems.items())
    examples = "; ".join(f"{setting.key} = {setting.example!r}" for setting in problems)
    if problems.get(SETTINGS["smtp_url"]) == "is not set":
        examples += ". For a provider's API, set SUBSCRIBE_PROVIDER_URL in place of the SMTP URL."
    return ConfigError(f"{what} Example: {examples}")


def optional(parse: Callable[[Any], T], example: Any) -> Setting[T | None]:
    return Setting(parse, None, example)


def _url_or_path(raw: Any) -> str:
    urlsplit(p.text(raw))  # which raises for a malformed host
    return p.text(raw)


class Config:
    """A view of the settings for one piece of work. `edits` are an admin's, and win."""

    base_url = optional(p.root_url, "https://blog.example")
    from_ = optional(p.own_mailbox, "My Blog <news@blog.example>")
    smtp_url = optional(smtp_server, "smtp://user:password@smtp.example:587")
    provider_url = optional(provider_api, "resend://KEY@api.resend.com")
    budget = Setting(p.budget, "20/hour", "14/second; 50000/day")
    connections = Setting(p.whole(1, 100), 2)
    database_url = optional(p.database_url, "sqlite:///subscribe.db")
    redis_url = optional(p.redis_url, "redis://localhost:6379/0")
    queue = Setting(p.line, "subscribe")
    runner = optional(p.one_of("rq", "thread", "request", "manual"), "manual")
    tick_secret = optional(p.secret, "a-long-random-secret")
    lease = Setting(p.whole(1, 3600), 60)
    claim_size = Setting(p.whole(1, 5000), 500)
    url_prefix = Setting(p.prefix, "/subscribe")
    timezone = Setting(p.zone, "UTC", "Europe/Madrid")
    language = Setting(languages.code, "en")
    post_languages = Setting(languages.codes, (), "en, es")

    from_name = optional(p.line, "My Blog")
    reply_to = optional(p.own_mailbox, "me@blog.example")
    envelope_from = optional(p.own_mailbox, "bounces@blog.example")
    headers = Setting(extra_headers.parse, {}, {"X-SES-CONFIGURATION-SET": "blog"})
    redirect_to = optional(p.own_mailbox, "staging@blog.example")
    owner_email = optional(p.own_mailbox, "me@blog.example")
    senders = Setting(named_senders, {}, {"receipts": {"from": "Shop <shop@blog.example>"}})
    bulk_sender = Setting(lambda raw: p.line(raw).lower(), DEFAULT)
    prompt_sender = Setting(lambda raw: p.line(raw).lower(), DEFAULT)

    cadences = Setting(p.cadences, "each, daily, weekly, monthly")
    default_cadence = optional(p.one_of(*CADENCES), "weekly")
    digest_weekday = Setting(p.weekday, "monday")
    digest_monthday = Setting(p.whole(1, 31), 1)
    digest_hour = Setting(p.whole(0, 23), 8)
    archive_url = Setting(p.link, "/", "/archive")
    hold_minutes = Setting(p.whole(0, 1440), 0)
    welcome = Setting(p.flag, False)
    reminder = Setting(p.flag, False)
    recent_posts = Setting(p.recent_posts, 0, 3)
    feed_url = optional(_url_or_path, "https://blog.example/feed.xml")

    name = optional(p.line, "My Blog")
    logo_url = optional(p.link, "/static/logo.png")
    dark_logo_url = optional(p.link, "/static/logo-light.png")
    fonts = Setting(p.fonts, {}, {"heading": "Verdana, sans-serif", "body": "Charter, serif"})
    colors = Setting(p.colors, {}, {"accent": "#b4451f"})
    postal_address = optional(p.text, "1 Sample Street, Sampletown")
    words = Setting(w.parse, {}, {"post_subject": "New on {{site}}: {{title}}"})
    utm = Setting(p.utm_tags, False, {"source": "newsletter", "medium": "email"})
    count_clicks = Setting(p.flag, False)
    base_template = optional(p.line, "base.html")

    template_url = optional(p.root_url, "https://templates.example/mail")
    template_headers = Setting(p.text_mapping(), {}, {"Authorization": "Bearer ..."})
    template_cache = optional(str, "/var/cache/blog/mail")
    template_ttl = Setting(p.whole(0, 86400), 60)
    webhook_secrets = Setting(p.text_mapping(*PROVIDERS), {}, {"postmark": "a long secret"})

    keep_pending_days = Setting(p.whole(1, 36500), 7)
    keep_unsubscribed_days = Setting(p.whole(1, 36500), 30)
    keep_sends_days = Setting(p.whole(1, 36500), 90)
    keep_content_days = Setting(p.whole(0, 36500), 1)

    def __init__(self, app: Flask, edits: Mapping[str, str] | None = None) -> None:
        self.app, self.edits = app, edits or {}
        self.parsed: dict[str, Any] = {}

    def raw(self, name: str) -> Any:
        """A setting as it was written. An empty one counts as unset."""
        setting = SETTINGS[name]
        value = self.edits.get(name, self.app.config.get(setting.key))
        return setting.default if value in (None, "") else value

    def check(self) -> None:
        """Raise for a malformed setting."""
        for name, setting in SETTINGS.items():
            if self.raw(name) is not setting.default:
                setting.parse(self.raw(name))
        for name in ("bulk_sender", "prompt_sender"):
            if getattr(self, name) not in self.sender_names:
                raise SETTINGS[name].error("is not a name in SUBSCRIBE_SENDERS")
        if self.default_cadence and self.default_cadence not in self.cadences:
            raise SETTINGS["default_cadence"].error("is not in SUBSCRIBE_CADENCES")
        if self.post_languages and not languages.best_match(self.language, self.post_languages):
            raise SETTINGS["post_languages"].error(
                f"lacks {self.language!r}, the SUBSCRIBE_LANGUAGE that readers with no other get"
            )
        self._refuse_two_servers()
        if self.runner == "rq" and not self.redis_url:
            raise SETTINGS["redis_url"].error("is required by the rq runner")

    def _refuse_two_servers(self) -> None:
        if self.smtp_url and self.provider_url:
            raise ConfigError(
                "SUBSCRIBE_PROVIDER_URL and SUBSCRIBE_SMTP_URL are both set. Keep one."
            )

    @property
    def developing(self) -> bool:
        return self.app.debug or self.app.testing

    def _from_hosts_mail_settings(self, read: Callable[[Mapping[str, Any]], T]) -> T | None:
        # While developing, a real relay is used only if it was set for us.
        if not self.developing:
            with suppress(LookupError, ValueError):
                return read(self.app.config)
        return None

    @cached_property
    def _main_from(self) -> Mailbox | None:
        return self.from_ or self._from_hosts_mail_settings(host_mail.sender)

    @cached_property
    def _main_server(self) -> SmtpServer | ProviderApi | None:
        self._refuse_two_servers()
        return (
            self.provider_url or self.smtp_url or self._from_hosts_mail_settings(host_mail.server)
        )

    def require(self, *names: str) -> None:
        """Raise, naming all that are missing. Debug and testing need none of them."""
        if self.developing:
            return
        values = {"base_url": self.base_url, "from": self._main_from, "smtp_url": self._main_server}
        missing = {SETTINGS[name]: self._why_missing(name) for name in names if not values[name]}
        if missing:
            raise _error_about(missing)

    def _why_missing(self, name: str) -> str:
        if name in _IN_HOSTS_MAIL_SETTINGS:
            key, read = _IN_HOSTS_MAIL_SETTINGS[name]
            try:
                read(self.app.config)
            except ValueError as error:
                return f"is not set, and {key} cannot be used: {str(error).rstrip('.')}"
            except LookupError:
                pass
        return "is not set"

    @property
    def root(self) -> str:
        self.require("base_url")
        return self.base_url or DEVELOPMENT_URL

    @property
    def site_host(self) -> str:
        return urlsplit(self.root).hostname or "localhost"

    @property
    def site_name(self) -> str:
        named = self.name or (self._main_from and self._main_from.name)
        return named or urlsplit(self.base_url or "").hostname or self.app.name

    @property
    def active_runner(self) -> str:
        if self.runner:
            return self.runner
        if self.app.testing:
            return "manual"
        return "rq" if self.redis_url else "thread"

    @property
    def first_cadence(self) -> str:
        return self.default_cadence or self.cadences[0]

    @property
    def sender_names(self) -> tuple[str, ...]:
        return (DEFAULT, *self.senders)

    def server_of(self, sender: str) -> SmtpServer | ProviderApi | None:
        own = self.senders.get(sender, {})
        return own.get("smtp_url") or own.get("provider_url") or self._main_server

    def server_owner(self, sender: str) -> str:
        """The sender whose server and login this one uses."""
        return sender if _OWN_SERVER & self.senders.get(sender, {}).keys() else DEFAULT

    def budget_of(self, sender: str) -> p.Budget:
        budget: p.Budget = self.senders.get(sender, {}).get("budget", self.budget)
        return budget

    def sender(self, name: str = DEFAULT) -> Sender:
        """A named sender takes what it leaves out from the default one."""
        own = {} if name == DEFAULT else self.senders[name]
        self.require("from")
        from_ = self._main_from or Mailbox(self.site_name, "news@localhost")
        from_ = own.get("from") or Mailbox(self.from_name or from_.name, from_.address)
        # The default's bounce address belongs to its own From and relay.
        inherited = None if own.keys() & {"from", *_OWN_SERVER} else self.envelope_from
        return Sender(
            name=name,
            from_=from_,
            reply_to=own.get("reply_to", self.reply_to),
            envelope_from=(own.get("envelope_from") or inherited or from_).address,
            relay=name if own.keys() & {"budget", *_OWN_SERVER} else DEFAULT,
            server=self.server_of(name),
            budget=self.budget_of(name),
            # Headers instruct a relay, so one relay's never go to another.
            headers=own.get("headers", {} if own.keys() & _OWN_SERVER else self.headers),
            template_url=own.get("template_url", self.template_url),
            # One source's credentials never go to another.
            template_headers=own.get(
                "template_headers", {} if "template_url" in own else self.template_headers
            ),
        )

    def reads_posts_in(self, own: str | None) -> str | None:
        """The one language of posts for a reader of this language. None if the blog lists none."""
        listed = self.post_languages
        return languages.best_match(own or "", listed) or languages.best_match(
            self.language, listed
        )

    def post_language(self, given: object) -> str | None:
        """A post's or a letter's language, as it is stored. Raises InvalidInput if it is not listed."""
        if given is None or given == "":
            return None
        with suppress(ValueError):
            if languages.code(str(given)) in self.post_languages:
                return languages.code(str(given))
        listed = ", ".join(self.post_languages) or "none"
        raise InvalidInput(
            f"The language {str(given)!r:.40} is not in SUBSCRIBE_POST_LANGUAGES, which has {listed}."
        )

    def wording(self, name: str, language: str) -> str | None:
        """The override for a language: an admin's before the host's, the closest first."""
        codes = (language, language.partition("_")[0], "")
        found = [self.edits.get(f"{name}:{code}") for code in codes]
        found += [self.words.get((name, code)) for code in codes]
        return next((text for text in found if text is not None), None)
