"""The transport for any provider: requests on a kept-alive connection, and what came of them.

Where a provider has idempotency keys, a request that went unanswered is settled by its key:

- The same emails go again under that key. The provider sends them only if it had not.
- If the batch is no longer whole, as when a reader has left, it cannot go again. A probe under its
  key asks whether it went. If not, the probe has used up the key, and the rest go under a new one.
- Once the key has expired, nobody can tell. A single email is repeated, as over SMTP. A batch
  fails, so that a person decides.

After a 500 or a 503 the key is kept too, but only as a precaution: that mail is taken not to have gone.
"""

import importlib
import re
import ssl
from datetime import datetime, timedelta
from functools import cache

import httpx

from ... import clock
from ...config.provider_url import ProviderApi
from ..attempt import UNTRIED, Batch, Failure, Verdict
from ..base import ConnectionLost, Session
from .addressing import addressing_of
from .base import Provider
from .request_keys import RequestKey

TIMEOUT = httpx.Timeout(30, connect=10)
LONGEST_WAIT = 86400  # seconds
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)
_GATEWAY_GAVE_UP = (502, 504, 520, 524)  # the server behind it may have gone on
_WAIT_HEADERS = ("Retry-After", "RateLimit-Reset", "X-RateLimit-Reset", "X-Sib-Ratelimit-Reset")
_WAIT_IN_WORDS = re.compile(r"(?:again (?:after|in)|wait) (\d+) ?s")
_WENT_EARLIER = Verdict("sent", "An earlier request had gone through.", "end")
_NOBODY_CAN_TELL = Verdict(
    "fail",
    "Its batch got no clear answer, so it may have arrived. If the provider's log does not have"
    " it, retry it.",
)


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates takes as long as many requests do."""
    return httpx.create_ssl_context()


def provider_of(api: ProviderApi) -> Provider:
    module = importlib.import_module(f".{api.name}", __package__)
    provider: Provider = getattr(module, api.name.capitalize())(api)
    return provider


class ProviderTransport:
    has_budget = True

    def __init__(self, api: ProviderApi) -> None:
        self.provider = provider_of(api)
        self.batch_size = api.batch or self.provider.default_batch_size
        self.wants_mime = self.provider.wants_mime
        # A 429 stops all connections at once. The circuit breaker hears of it a moment later.
        self.rests_until: datetime | None = None

    def connect(self) -> "ProviderSession":
        return ProviderSession(self)


class ProviderSession(Session):
    def __init__(self, transport: ProviderTransport) -> None:
        self._transport, self._provider = transport, transport.provider
        # The environment may name a proxy, which must not see a key that has no TLS.
        trust_env = not self._provider.is_on_loopback
        self._client = httpx.Client(verify=_tls(), trust_env=trust_env)
        self._staged: httpx.Request | None = None

    def offer(self, batch: Batch) -> dict[str, Verdict]:
        rests_until = self._transport.rests_until
        if rests_until and clock.now() < rests_until:
            return dict.fromkeys(batch.recipients, UNTRIED)
        if self._provider.has_keys and (settled := self._choose_key(batch)):
            return dict.fromkeys(batch.recipients, settled)
        message = batch.messages[0]
        if len(message.recipients) == 1 or self._provider.wants_mime:
            return {}
        taken = addressing_of(message).recipients
        return {address: UNTRIED for address in message.recipients if address not in taken}

    def _choose_key(self, batch: Batch) -> Verdict | None:
        """Returns a verdict for the whole batch, if it must not be sent now."""
        name = self._provider.api.name
        earlier = batch.unsettled_key and RequestKey.read(batch.unsettled_key)
        if earlier and earlier.is_known_to(name) and earlier.is_for(batch):
            batch.key = str(earlier)
            return None
        if earlier and earlier.size > 1:
            if earlier.is_known_to(name):
                verdict = self._ask_whether_it_went(str(earlier), batch)
            else:
                verdict = _NOBODY_CAN_TELL if batch.may_have_gone else None
                batch.settle()
            if verdict:
                return verdict
        batch.settle()
        batch.key = str(RequestKey.new(name, batch))
        return None

    def _ask_whether_it_went(self, key: str, batch: Batch) -> Verdict | None:
        """None if it did not, and now never can. Any answer settles the batch."""
        response = self._send(self._provider.probe(key, batch))
        if isinstance(response, httpx.Response) and response.is_success:
            batch.settle()
            return None
        verdict = response if isinstance(response, Verdict) else self._refusal(response)
        if verdict.failure is Failure.KEY_WAS_USED:
            return _went_or_failed(batch)
        return verdict._replace(action="pause", stage="connect")  # no reader's mail was tried

    def stage(self, batch: Batch) -> None:
        self._staged = self._provider.request(batch)

    def commit(self, batch: Batch, following: Batch | None) -> list[Verdict]:
        assert self._staged
        is_a_repeat = batch.unsettled_key is not None
        batch.unsettle()
        response = self._send(self._staged)
        if isinstance(response, Verdict):
            verdict, surely_refused = response, response.action == "pause"
        elif response.is_success:
            return self._accepted(response, batch)
        else:
            verdict, surely_refused = self._refusal(response), response.is_client_error
        if verdict.failure is Failure.KEY_WAS_USED and is_a_repeat:
            return [self._after_a_used_key(batch)] * len(batch.attempts)
        if verdict.action in ("fail", "suppress") or (surely_refused and not is_a_repeat):
            batch.settle()
        return [_without_blaming_all(verdict, batch)] * len(batch.attempts)

    def _after_a_used_key(self, batch: Batch) -> Verdict:
        """The first request used it, and the emails have changed since. Or else a probe did."""
        assert batch.key
        if len(batch.attempts) == 1:
            return _went_or_failed(batch)
        needs_a_new_key = Verdict("retry", "Its batch did not go, and needs a new key.", "end")
        return self._ask_whether_it_went(batch.key, batch) or needs_a_new_key

    def _accepted(self, response: httpx.Response, batch: Batch) -> list[Verdict]:
        try:
            verdicts = self._provider.accepted(response, batch)
        except (LookupError, TypeError, ValueError, AttributeError):
            verdicts = []
        if len(verdicts) != len(batch.attempts):
            unknown = self._refusal(response)._replace(action="unknown", stage="end")
            return [unknown] * len(batch.attempts)
        batch.settle()
        return verdicts

    def _refusal(self, response: httpx.Response) -> Verdict:
        verdict = self._provider.refusal(response.status_code, self._provider.words_of(response))
        if response.status_code in _GATEWAY_GAVE_UP:
            return verdict._replace(action="unknown", stage="end")
        if response.status_code == 429 and (wait := _wait_asked_for(response)):
            self._transport.rests_until = clock.now() + timedelta(seconds=wait)
            return verdict._replace(wait=wait)
        return verdict

    def _send(self, request: httpx.Request) -> httpx.Response | Verdict:
        """A verdict if no answer came. It has only the error's type, whose text might have the key."""
        provider = self._provider
        try:
            provider.log_in(request)
            request.headers["User-Agent"] = "flask-subscribe"
            request.headers["Accept"] = "application/json"
            request.extensions["timeout"] = TIMEOUT.as_dict()
            return self._client.send(request)
        except ConnectionLost as lost:
            verdict = lost.verdict
        except _NEVER_SENT as error:
            verdict = Failure.PROVIDER_UNREACHABLE.at("connect", type(error).__name__)
        except httpx.RequestError as error:
            verdict = Failure.REQUEST_UNANSWERED.at("end", type(error).__name__)
            verdict = verdict._replace(action="unknown")
        return verdict._replace(provider=provider.title)

    def check(self) -> Verdict | None:
        """What is wrong with the settings, as far as can be told without sending mail."""
        provider = self._provider
        response = self._send(httpx.Request("GET", provider.url + provider.check_path))
        if isinstance(response, Verdict):
            return response
        return None if provider.passes_check(response) else self._refusal(response)

    def close(self) -> None:
        self._client.close()


def _went_or_failed(batch: Batch) -> Verdict:
    """The provider has seen its key. After an error, it may be only the error that it remembers."""
    batch.settle()
    return _WENT_EARLIER if batch.may_have_gone else _NOBODY_CAN_TELL


def _without_blaming_all(verdict: Verdict, batch: Batch) -> Verdict:
    """One refusal for several recipients does not say whose fault it is."""
    if verdict.action in ("fail", "suppress") and len(batch.attempts) > 1:
        return verdict._replace(action="provisional")  # each is then tried alone
    if verdict.action == "suppress" and len(batch.recipients) > 1:
        return verdict._replace(action="fail")
    return verdict


def _wait_asked_for(response: httpx.Response) -> float | None:
    """In seconds. Some providers give a number of them, and others a Unix time."""
    asked = [response.headers.get(name, "") for name in _WAIT_HEADERS]
    asked += _WAIT_IN_WORDS.findall(response.text[:1000])
    number = next((float(text) for text in asked if re.fullmatch(r"\d+(\.\d+)?", text)), None)
    if number is None:
        return None
    if number > 1e12:  # in milliseconds, as Mailgun's is
        number /= 1000
    if number > 1e9:
        number -= clock.now().timestamp()
    return min(max(number, 1), LONGEST_WAIT)
