"""Whether a domain publishes SPF, DKIM and DMARC, without which large providers refuse bulk mail.

These are not validators. They look for the few faults that cost a sender their mail.
"""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from typing import NamedTuple

import dns.exception
import dns.name
import dns.resolver

TIMEOUT_SECONDS = 5


class Check(NamedTuple):
    what: str
    fix: str = ""  # none if all is well
    certain: bool = True  # false if mail may be fine all the same, which makes it a warning


def checks(domain: str, envelope_domain: str, selector: str | None) -> Iterator[Check]:
    # The checks run side by side, so that a dead resolver costs one time-out in all.
    with ThreadPoolExecutor() as pool:
        running = {
            "SPF": pool.submit(_check_spf, envelope_domain),
            "DKIM": pool.submit(_check_dkim, domain, selector),
            "DMARC": pool.submit(_check_dmarc, domain),
        }
    for name, future in running.items():
        try:
            yield future.result()
        except _LookupFailed as failure:
            what = f"{name} could not be checked: {failure}."
            yield Check(what, "Run this again where DNS works.", certain=False)


# SPF (RFC 7208). We do not know the addresses that the relay sends from, so cannot look for them.

MAX_LOOKUPS = 10
_TERMS_WITH_A_LOOKUP = ("include", "redirect", "a", "mx", "ptr", "exists")
_SPF_TERM = re.compile(
    r"(?P<qualifier>[-+~?]?)"
    r"(?P<name>all$|(?:a|mx|ptr)(?=$|[:/])|(?:include|exists|ip4|ip6)(?=:.)|redirect(?==.))"
    r".?(?P<target>.*)"
)
_SPF_MODIFIER = re.compile(r"[\w.-]+=")  # receivers skip those that they do not know


class _Senders(IntEnum):
    """Whom a record, or one term of it, lets send."""

    NOBODY = 0
    SOME = 1
    ANYBODY = 2


class _UnusableSpf(Exception):
    """Receivers give up on the whole record. Its arguments are the fault and the fix."""


def _check_spf(domain: str) -> Check:
    try:
        record = _spf_record(domain)
        if record is None:
            return Check(
                f"{domain} has no SPF record. That is fine if your relay uses a return path of its own, as most hosted ones do.",
                "Otherwise add a TXT record there: v=spf1 include:<your relay's SPF domain> ~all",
                certain=False,
            )
        senders = _SpfWalk(domain).through(domain, record)
    except _UnusableSpf as unusable:
        return Check(*unusable.args)
    if senders is _Senders.ANYBODY:
        return Check(
            f"The SPF record of {domain} lets anybody send.",
            "List only your own servers, also in what it includes, and end it with ~all or -all.",
        )
    if senders is _Senders.NOBODY:
        return Check(
            f"The SPF record of {domain} lets nobody send: {record}",
            "Unless your relay uses a return path of its own, add include:<your relay's SPF domain>.",
            certain=False,
        )
    return Check(f"{domain} has an SPF record: {record}")


def _spf_record(domain: str) -> str | None:
    records = [text for text in _texts(domain) if text.lower().partition(" ")[0] == "v=spf1"]
    if len(records) > 1:
        what = f"{domain} has several SPF records, so none counts."
        raise _UnusableSpf(what, "Merge them into one.")
    return next(iter(records), None)


def _spf_terms(domain: str, record: str) -> list[re.Match[str]]:
    """The terms that a receiver may get to, which are none after `all`."""
    terms = []
    for word in record.lower().split()[1:]:
        if term := _SPF_TERM.fullmatch(word):
            terms.append(term)
        elif not _SPF_MODIFIER.match(word):
            raise _UnusableSpf(
                f"The SPF record of {domain} has {word!r}, which is not valid SPF.",
                "Correct it. Until then, receivers reject the whole record.",
            )
    names = [term["name"] for term in terms]
    if "all" not in names:
        return terms
    return [term for term in terms[: names.index("all") + 1] if term["name"] != "redirect"]


class _SpfWalk:
    """Follows a record's includes as a receiver does. The limit on look-ups also ends a loop."""

    def __init__(self, domain: str) -> None:
        self._domain = domain
        self._lookups = 0

    def through(self, domain: str, record: str) -> _Senders:
        senders = _Senders.NOBODY
        for term in _spf_terms(domain, record):
            matched = self._matched_by(term["name"], term["target"])
            if term["qualifier"] in ("", "+"):
                senders = max(senders, matched)
        return senders

    def _matched_by(self, name: str, target: str) -> _Senders:
        if name in _TERMS_WITH_A_LOOKUP:
            self._count_lookup()
        if name == "all" or target.endswith("/0"):
            return _Senders.ANYBODY
        # What a macro such as %{i} stands for depends on the message.
        if name not in ("include", "redirect") or "%" in target:
            return _Senders.SOME
        record = _spf_record(target)
        if record is None:
            raise _UnusableSpf(
                f"The SPF record of {self._domain} leads to a name without one: {target}.",
                "Correct that include or redirect, or remove it.",
            )
        return self.through(target, record)

    def _count_lookup(self) -> None:
        self._lookups += 1
        if self._lookups > MAX_LOOKUPS:
            raise _UnusableSpf(
                f"The SPF record of {self._domain} takes over {MAX_LOOKUPS} DNS look-ups, with what it includes.",
                "Remove the includes that you do not use or that loop, or put ip4: and ip6: in place of a and mx.",
            )


# DKIM (RFC 6376)

# DNS cannot list a domain's selectors. These are the ones that providers commonly use.
SELECTORS = (
    "default dkim mail google selector1 selector2 s1 s2 k1 k2 smtp mx resend brevo1 brevo2 fm1"
).split()
_PUBLISH = "Publish the DKIM records that your relay gives you."


def _check_dkim(domain: str, selector: str | None) -> Check:
    if selector:
        selector = selector.partition("._domainkey")[0]  # relays show it as part of a name
        missing = Check(f"{domain} has no DKIM key under the selector {selector}.", _PUBLISH)
        return _best_key(domain, [selector]) or missing
    missing = Check(f"{domain} has no DKIM key under the usual selectors.", _PUBLISH)
    found = _best_key(domain, SELECTORS) or missing
    if not found.fix:
        return found
    # The relay may sign under a selector that we did not guess, so no fault is certain.
    hint = "If yours is under another selector, name it with --selector."
    return Check(found.what, f"{found.fix} {hint}", certain=False)


def _best_key(domain: str, selectors: list[str]) -> Check | None:
    """Try every selector at once, here and at the parent domains, whose signatures count too."""
    places = [(signer, name) for signer in _with_parents(domain) for name in selectors]
    with ThreadPoolExecutor(len(places)) as pool:
        running = [pool.submit(_key_at, *place) for place in places]
    answered = [future.result() for future in running if not future.exception()]
    if found := [check for check in answered if check]:
        return min(found, key=lambda check: bool(check.fix))
    for future in running:
        future.result()  # raises if DNS did not answer, since the key may be there
    return None


def _key_at(domain: str, selector: str) -> Check | None:
    # A wildcard can put unrelated text under every selector.
    records = map(_tags, _texts(f"{selector}._domainkey.{domain}"))
    keys = [tags["p"] for tags in records if "p" in tags]
    if not keys:
        return None
    if len(keys) > 1:
        return Check(
            f"{domain} has several DKIM records under the selector {selector}, and a receiver may take any.",
            "Keep only the one that your relay signs with.",
            certain=False,
        )
    if not keys[0]:
        what = f"{domain} has no DKIM key under the selector {selector}: an empty p= revokes it."
        return Check(what, _PUBLISH)
    return Check(f"{domain} has a DKIM key, under the selector {selector}.")


# DMARC (RFC 7489)

_DMARC_START = re.compile(r"[vV]\s*=\s*DMARC1\s*(;|$)")


def _check_dmarc(domain: str) -> Check:
    for owner in _with_parents(domain):
        if texts := [text for text in _texts(f"_dmarc.{owner}") if "dmarc" in text.lower()]:
            return _check_policy(owner, texts)
    fix = f"Add one TXT record at _dmarc.{domain}: v=DMARC1; p=none"
    return Check(f"{domain} has no valid DMARC policy.", fix)


def _check_policy(domain: str, texts: list[str]) -> Check:
    records = [text for text in texts if _DMARC_START.match(text)]
    if not records:
        return Check(
            f"{domain} has no valid DMARC policy, since receivers discard {texts[0]!r}.",
            "Start it with v=DMARC1 and a semicolon, as in: v=DMARC1; p=none",
        )
    if len(records) > 1:
        what = f"{domain} has several DMARC records, so none counts."
        return Check(what, f"Keep one TXT record at _dmarc.{domain}.")
    record = records[0]
    tags = _tags(record.lower())
    if {tags.get("p"), tags.get("sp", "none")} <= {"none", "quarantine", "reject"}:
        return Check(f"{domain} has a DMARC policy: {record}")
    fault = f"The DMARC record of {domain} has no valid policy"
    fix = "Set p=, and any sp=, to none, quarantine or reject, with semicolons between the tags."
    if "mailto:" in tags.get("rua", ""):  # section 6.6.3: that keeps such a record alive
        return Check(f"{fault}, so it counts as p=none: {record}", fix, certain=False)
    return Check(f"{fault}, so receivers discard it: {record}", fix)


# Reading DNS


class _LookupFailed(Exception):
    """DNS did not say whether the record exists."""


def _texts(name: str) -> list[str]:
    """The TXT records of a name. A long one comes in pieces, which are joined."""
    absolute = f"{name.removesuffix('.')}."  # so that the machine's search domains are not tried
    try:
        records = dns.resolver.resolve(absolute, "TXT", lifetime=TIMEOUT_SECONDS)
    except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
        return []
    except (dns.exception.SyntaxError, dns.name.NameTooLong):
        return []  # no such name can exist
    except dns.exception.DNSException as error:
        raise _LookupFailed(f"DNS did not answer for {name} ({type(error).__name__})") from error
    return [b"".join(record.strings).decode(errors="replace") for record in records]


def _with_parents(domain: str) -> list[str]:
    """Nearest first, and without the top-level domain."""
    labels = domain.split(".")
    return [domain, *(".".join(labels[start:]) for start in range(1, len(labels) - 1))]


def _tags(record: str) -> dict[str, str]:
    """DKIM and DMARC both write `name=value; name=value`."""
    parts = (part.partition("=") for part in record.split(";"))
    return {name.strip(): value.strip() for name, _, value in parts}
