"""What a provider's module has to say: its request, and the meaning of its answers."""

import base64
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import httpx

from ...config.parsers import is_loopback
from ...config.provider_url import ProviderApi
from ...errors import InvalidInput
from ...values import Attachment, Message, extension_of
from ..attempt import Batch, Failure, Verdict

# A stranger can choose an address, so it must not decide what an answer means.
_ADDRESSES = re.compile(r"[^\s@\"]{1,64}@[^\s\"]+")
# These may be about one email only. At such a stage it is set back, and other mail gets its turn.
_STAGES = {Failure.SENDER_REFUSED: "mail", Failure.NO_STREAM: "mail", Failure.UNKNOWN_ANSWER: "end"}


# The extensions that SES refuses, and so Resend, which sends through it.
PROGRAMS = frozenset(
    "ade adp app asp bas bat cer chm cmd com cpl crt csh der exe fxp gadget hlp hta inf ins isp its"
    " js jse ksh lib lnk mad maf mag mam maq mar mas mat mau mav maw mda mdb mde mdt mdw mdz msc"
    " msh msh1 msh2 mshxml msh1xml msh2xml msi msp mst ops pcd pif plg prf prg reg scf scr sct shb"
    " shs sys ps1 ps1xml ps2 ps2xml psc1 psc2 tmp url vb vbe vbs vps vsmacros vss vst vsw vxd ws"
    " wsc wsf wsh xnk".split()
)


class Rule(NamedTuple):
    """A documented refusal: its statuses, a pattern for its words, and what it means."""

    statuses: tuple[int, ...]
    words: str
    meaning: Failure | str  # the account's trouble, or else the action `fail` or `suppress`


class Provider(ABC):
    title: ClassVar[str]
    rules: ClassVar[Sequence[Rule]]  # the first that matches wins
    check_path: str  # of a GET that needs the key, and sends nothing
    wants_mime: ClassVar[bool] = False
    has_keys: ClassVar[bool] = False  # for idempotency
    default_batch_size: ClassVar[int] = 1
    refused_extensions: ClassVar[frozenset[str]] = frozenset()
    most_attached_bytes: ClassVar[float] = math.inf  # if that is less than our own limit

    def __init__(self, api: ProviderApi) -> None:
        self.api = api
        self.is_on_loopback = is_loopback(api.host)
        scheme = "http" if self.is_on_loopback else "https"
        self.url = str(httpx.URL(scheme=scheme, host=api.host, port=api.port))

    @abstractmethod
    def log_in(self, request: httpx.Request) -> None:
        """Add the credentials to a request that is otherwise complete."""

    @abstractmethod
    def request(self, batch: Batch) -> httpx.Request: ...

    def accepted(self, response: httpx.Response, batch: Batch) -> list[Verdict]:
        """For a 2xx. It raises LookupError, TypeError or ValueError if that is misshapen."""
        return [self.took(response.json()["id"])]

    def objection_to(self, file: Attachment) -> str | None:
        """Why it could not carry an attachment as it is."""
        if extension_of(file.filename) in self.refused_extensions:
            return "refuses files of that type"
        if not file.data and not self.wants_mime:
            return "refuses an empty file"
        return None

    def check_attachments(self, files: Sequence[Attachment]) -> None:
        for file in files:
            if objection := self.objection_to(file):
                raise InvalidInput(f"{file.filename!r} cannot be sent: {self.title} {objection}.")
        if sum(len(file.data) for file in files) > self.most_attached_bytes:
            limit = f"{self.most_attached_bytes:,} bytes"
            raise InvalidInput(f"{self.title} carries at most {limit} of attachments.")

    def passes_check(self, response: httpx.Response) -> bool:
        return response.is_success

    def probe(self, key: str, batch: Batch) -> httpx.Request:
        """A request under a batch's key that mails no reader. Only batches with keys need it."""
        raise NotImplementedError

    def post(self, path: str, **content: Any) -> httpx.Request:
        return httpx.Request("POST", self.url + path, **content)

    def took(self, its_id: object) -> Verdict:
        return Verdict("sent", f"{self.title} took it as {its_id!s:.200}.", "end")

    def refusal(self, status: int, words: str) -> Verdict:
        """An answer that no rule knows is never the reader's fault, or the email's."""
        text = f"{self.title} answered {status}: {self.without_key(words):.500}"
        match self._meaning(status, _ADDRESSES.sub(" ", words[:5000])):
            case "fail":
                return Verdict("fail", text, "end")
            case "suppress":
                return Verdict("suppress", text, "end")
            case Failure() as failure:
                return self._pause(text, failure)
        return self._pause(text, Failure.PROVIDER_DOWN if status >= 500 else Failure.UNKNOWN_ANSWER)

    def _pause(self, text: str, failure: Failure) -> Verdict:
        stage = _STAGES.get(failure, "auth")
        return Verdict("pause", text, stage, failure=failure, provider=self.title)

    def _meaning(self, status: int, words: str) -> Failure | str | None:
        for rule in self.rules:
            if status in rule.statuses and re.search(rule.words, words, re.IGNORECASE):
                return rule.meaning
        return Failure.RATE_LIMITED if status == 429 else None

    def words_of(self, response: httpx.Response) -> str:
        return response.text

    def secrets(self) -> list[str]:
        return [self.api.key, self.api.secret]

    def without_key(self, words: str) -> str:
        """On one line. An answer may quote the request."""
        for secret in filter(None, self.secrets()):
            words = words.replace(secret, "[key]")
        return " ".join(words.split())


def reference(message: Message) -> str:
    """What names a send in a provider's metadata, and so in its webhook. Tags can have no dot."""
    return message.id.removeprefix("<").partition("@")[0].replace(".", "_")


def in_base64(attachment: Attachment) -> str:
    return base64.b64encode(attachment.data).decode()


def without_empty(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
