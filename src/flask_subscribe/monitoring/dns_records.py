"""Whether a domain publishes SPF, DKIM and DMARC, without which large providers refuse bulk mail."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import dns.exception
import dns.resolver

# DNS cannot list a domain's selectors. These are the ones that providers commonly use.
SELECTORS = (
    "default dkim mail google selector1 selector2 s1 s2 k1 k2 smtp mx resend brevo1 fm1".split()
)


class Check(NamedTuple):
    what: str
    fix: str = ""  # none if all is well
    certain: bool = True


def _records(name: str) -> list[str]:
    try:
        answer = dns.resolver.resolve(f"{name}.", "TXT", lifetime=5)
    except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
        return []
    return [b"".join(record.strings).decode(errors="replace") for record in answer]


def checks(domain: str, envelope_domain: str, selector: str | None) -> Iterator[Check]:
    try:
        yield _spf(envelope_domain)
        yield _dkim(domain, selector)
        yield _dmarc(domain)
    except dns.exception.DNSException as error:
        what = f"DNS did not answer for {domain} ({type(error).__name__})."
        yield Check(what, "Run this again where DNS works.", certain=False)


def _spf(domain: str) -> Check:
    found = [record for record in _records(domain) if re.match(r"(?i)v=spf1(\s|$)", record)]
    if not found:
        return Check(
            f"{domain} has no SPF record.",
            "Add a TXT record there: v=spf1 include:<your relay's SPF domain> ~all",
        )
    if len(found) > 1:
        return Check(f"{domain} has several SPF records, so none counts.", "Merge them into one.")
    if re.search(r"(?i)\s\+?all(\s|$)", found[0]):
        return Check(f"The SPF record of {domain} lets anybody send.", "End it with ~all or -all.")
    return Check(f"{domain} has an SPF record: {found[0]}")


def _dkim(domain: str, selector: str | None) -> Check:
    selectors = [selector] if selector else SELECTORS
    for name in selectors:
        # An empty `p=` is a key that was revoked.
        if any(
            re.search(r"\bp=\s*[\w+/]", record)
            for record in _records(f"{name}._domainkey.{domain}")
        ):
            return Check(f"{domain} has a DKIM key, under the selector {name}.")
    fix = "Publish the DKIM records that your relay gives you."
    if selector:
        return Check(f"{domain} has no DKIM key under the selector {selector}.", fix)
    what = f"{domain} has no DKIM key under the usual selectors."
    return Check(what, f"{fix} If you have, name yours with --selector.", certain=False)


def _dmarc(domain: str) -> Check:
    labels = domain.split(".")
    for parent in (".".join(labels[start:]) for start in range(max(1, len(labels) - 1))):
        found = [r for r in _records(f"_dmarc.{parent}") if re.match(r"v\s*=\s*DMARC1", r)]
        if len(found) == 1 and re.search(r"(?i)\bp\s*=\s*(none|quarantine|reject)", found[0]):
            return Check(f"{parent} has a DMARC policy: {found[0]}")
    return Check(
        f"{domain} has no valid DMARC policy.",
        f"Add one TXT record at _dmarc.{domain}: v=DMARC1; p=none",
    )
