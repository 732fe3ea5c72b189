"""The URL of a provider's HTTP API. No message here quotes it, since it has the key."""

import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

# Each has a module of this name in `transports.providers`, and another in `bounces.webhooks`.
PROVIDERS = ("ses", "postmark", "mailgun", "sendgrid", "resend", "brevo")
_LARGEST_BATCH = {"postmark": 500, "resend": 100}
_OPTIONS = {"postmark": ("stream", "batch"), "resend": ("batch",), "ses": ("region",)}
_SES_HOST = re.compile(r"email(?:-fips)?\.([a-z0-9-]+)\.(?:amazonaws\.com|api\.aws)")
_NAME = re.compile(r"[\w.-]{1,253}", re.ASCII)


@dataclass(frozen=True)
class ProviderApi:
    name: str
    host: str
    port: int | None
    key: str = field(default="", repr=False)
    secret: str = field(default="", repr=False)  # SES's, whose `key` is only an id
    domain: str = ""  # Mailgun's
    region: str = ""  # SES's
    stream: str = ""  # Postmark's
    batch: int | None = None


def parse(raw: Any) -> ProviderApi:
    name, _, rest = str(raw).strip().partition("://")
    if name not in PROVIDERS:
        raise ValueError(f"it must begin with one of {', '.join(f'{p}://' for p in PROVIDERS)}")
    # By hand, since a key is often pasted with its slashes as they are.
    login, _, place = rest.rpartition("@")
    key, _, secret = map(unquote, login.partition(":"))
    try:
        url = urlsplit(f"//{place}")
        host, port = url.hostname or "", url.port
    except ValueError:
        host = ""
    is_a_host = "." in host or host in ("localhost", "::1")  # and not a key that stands alone
    if not is_a_host or not host.isascii():
        raise ValueError("it must have the key, an @, and the host of the provider's API")
    _check_login(name, key, secret)
    domain = url.path.strip("/")
    if name == "mailgun" and not _NAME.fullmatch(domain):
        raise ValueError("it must end with your sending domain, as in /mg.blog.example")
    if name != "mailgun" and domain:
        raise ValueError("it must have no path")
    options = _options(name, url.query)
    if name == "ses":
        options["region"] = _ses_region(host, options.get("region"))
    return ProviderApi(name, host, port, key, secret, domain, **options)


def _check_login(name: str, key: str, secret: str) -> None:
    if not re.fullmatch(r"[!-~]*", key + secret):
        raise ValueError("its key must be ASCII, with no spaces")
    if name != "ses" and (secret or not key):
        raise ValueError("it must have the key alone before the @")
    if name == "ses" and bool(key) != bool(secret):
        raise ValueError("it must have both KEY_ID:SECRET before the @, or neither")
    if name == "ses" and not find_spec("botocore"):
        raise ValueError("ses:// needs botocore: pip install 'flask-subscribe[ses]'")


def _options(name: str, query: str) -> dict[str, Any]:
    known = _OPTIONS.get(name, ())
    options: dict[str, Any] = {}
    for option, value in parse_qsl(query, keep_blank_values=True):
        if option not in known or option in options:
            raise ValueError(f"the options of {name}:// are: {', '.join(known) or 'none'}")
        if not _NAME.fullmatch(value):
            raise ValueError(f"?{option}= must be one word, with & before another option")
        options[option] = value
    if batch := options.get("batch"):
        if not batch.isdecimal() or not 1 <= int(batch) <= _LARGEST_BATCH[name]:
            raise ValueError(f"?batch= must be a whole number from 1 to {_LARGEST_BATCH[name]}")
        options["batch"] = int(batch)
    return options


def _ses_region(host: str, given: str | None) -> str:
    if given:
        return given
    if in_host := _SES_HOST.fullmatch(host):
        return in_host[1]
    raise ValueError("its host must be email.REGION.amazonaws.com, or else it needs ?region=")
