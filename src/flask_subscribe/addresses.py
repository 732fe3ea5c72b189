"""Email addresses, in the one spelling that we store and send to."""

import re
from contextlib import suppress
from email import policy
from email.utils import parseaddr, quote, unquote
from functools import cache
from typing import NamedTuple

from .characters import is_one_line
from .errors import InvalidAddress

MAX_LENGTH = 254
_PLAIN_LOCAL_PART = re.compile(r"[a-z0-9_+-]+(?:\.[a-z0-9_+-]+)*")
_PLAIN_DOMAIN = re.compile(r"(?:(?!-)[a-z0-9-]{1,63}(?<!-)\.)+(?P<top_level>[a-z]{2,63})")

# A quotation mark that follows a letter or a digit, as in `5" disk`, opens nothing.
_QUOTED = re.compile(r'(?<![\w\\])"(?:[^"\\]|\\.)*+"')
_NAMED = re.compile(rf"((?:{_QUOTED.pattern}|[^<>])*+)<([^<>]*)>")
_LIST_ITEM = re.compile(rf"(?:{_QUOTED.pattern}|[^,])++")
_MAX_ENCODED_NAME = 2000  # The decoder's time grows faster than its input.
_WORD_BREAK = re.compile(r'[\s<>,;"()]+')


class Mailbox(NamedTuple):
    name: str
    address: str

    def as_text(self) -> str:
        """What `split_name` takes apart again."""
        return f'"{quote(self.name)}" <{self.address}>' if self.name else self.address


def normalize(text: object) -> str:
    """Lower case, no outer spaces, the domain in its ASCII form. A `+tag` is kept."""
    if not isinstance(text, str) or len(text := text.strip()) > MAX_LENGTH:
        raise InvalidAddress(f"An address is text of at most {MAX_LENGTH} characters.")
    local, _, domain = text.partition("@")
    try:
        # The validator is slow, and most addresses are too plain to need it.
        if local.isascii() and _PLAIN_LOCAL_PART.fullmatch(local.lower()):
            address = f"{local.lower()}@{ascii_domain(domain)}"
        else:
            address = _validate(text)
    except ValueError as error:  # the validator's errors are of this kind
        raise InvalidAddress(f"{text!r} is not a valid address. {error}") from None
    # Mail software decodes `=?...?=` into another address, and routes on `%` and `!`.
    if (
        len(address) > MAX_LENGTH
        or len(local) > 64
        or "=?" in local
        or "%" in local
        or "!" in local
    ):
        raise InvalidAddress(f"{text!r} is not an address that can be mailed safely.")
    return address


def _validate(text: str) -> str:
    from email_validator import validate_email

    checked = validate_email(
        text, check_deliverability=False, allow_smtputf8=False, test_environment=True
    )
    return str(checked.ascii_email).lower()


def ascii_domain(domain: str) -> str:
    """Raises ValueError. It keeps no cache, since a domain can name a reader who was erased."""
    could_be_plain = domain.isascii() and "--" not in domain and len(domain) <= MAX_LENGTH - 2
    plain = _PLAIN_DOMAIN.fullmatch(domain.lower()) if could_be_plain else None
    if plain and plain["top_level"] not in _special_domains():
        return plain[0]
    return _validate(f"a@{domain}")[2:]


@cache
def _special_domains() -> list[str]:
    from email_validator import SPECIAL_USE_DOMAIN_NAMES

    return SPECIAL_USE_DOMAIN_NAMES


def split_name(text: str) -> Mailbox:
    """Take `Name <address>` or a bare address apart, checking nothing.

    The standard library reads the name's quoted strings and encoded words. Given the whole text, it
    would also drop words from `Notes: Weekly` or `Doe, Jo`, and guess at a malformed address.
    """
    named = _NAMED.fullmatch(text.strip())
    if not named:
        return Mailbox("", text.strip())
    name = _QUOTED.sub(_unquoted, named[1])
    if "=?" in name and len(name) <= _MAX_ENCODED_NAME and is_one_line(name):
        name = str(policy.default.header_factory("Comments", name))
    name = re.sub(r"[ \t]+", " ", name.strip())  # other spaces are part of its spelling
    return Mailbox(name, named[2].strip())


def _unquoted(quoted: re.Match[str]) -> str:
    if "\\" not in quoted[0]:  # as in nearly every stored name, and the parser is slow
        return unquote(quoted[0])
    return parseaddr(f"{quoted[0]} <a@b>")[0]


def mailbox(text: object) -> Mailbox:
    if not isinstance(text, str) or "\r" in text or "\n" in text:
        raise InvalidAddress(f"{text!r:.80} is not an address on one line.")
    name, address = split_name(text)
    if len(name) > 200 or not is_one_line(name):
        raise InvalidAddress("A name beside an address is one line of at most 200 characters.")
    return Mailbox(name, normalize(address))


def split_list(text: str | None) -> list[str]:
    """The items of `a@example.com, "Last, First" <b@example.com>`, checking nothing."""
    return [item.strip(" ") for item in _LIST_ITEM.findall(text or "") if item.strip(" ")]


def mentions(text: str, address: str) -> bool:
    """Whether a text has this normalized address in it, in any spelling. It may be malformed."""
    for word in _WORD_BREAK.split(text):
        with suppress(InvalidAddress):
            if "@" in word and normalize(word) == address:
                return True
    return False


def without_tag(address: str) -> str:
    local, _, domain = address.partition("@")
    return f"{local.partition('+')[0]}@{domain}"


def mask(address: str) -> str:
    local, _, domain = address.partition("@")
    return f"{local[0]}•••@{domain[0]}•••.{domain.rpartition('.')[2]}"
