"""SPF, DKIM and DMARC records, as people publish them. No question leaves the process."""

import threading

import dns.name
import dns.resolver
import pytest
from dns.rdtypes.ANY.TXT import TXT

from flask_subscribe.monitoring import dns_records
from flask_subscribe.monitoring.dns_records import SELECTORS

KEY = "s1._domainkey.blog.example"
POLICY = "_dmarc.blog.example"
SERVFAIL = dns.resolver.NoNameservers


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    """A name has TXT records, or an exception."""
    records = {
        "blog.example": ["v=spf1 include:relay.example ~all", "site-verification=1"],
        "relay.example": ["v=spf1 ip4:192.0.2.0/24 -all"],
        "nested.example": ["v=spf1 include:relay.example include:relay.example -all"],
        "back.example": ["v=spf1 include:blog.example -all"],
        "open.example": ["v=spf1 +all"],
        "closed.example": ["v=spf1 -all"],
        "typo.example": ["v=spf1 ip:192.0.2.1 -all"],
        "down.example": SERVFAIL,
        KEY: ["v=DKIM1; p=c2FtcGxl"],
        POLICY: ["v=DMARC1; p=none"],
    }

    def resolve(name, kind, lifetime):
        name = dns.name.from_text(name, origin=None).relativize(dns.name.root).to_text()
        found = records.get(name)
        if not found:
            raise dns.resolver.NXDOMAIN
        if not isinstance(found, list):
            raise found
        return [TXT("IN", "TXT", in_pieces(text.encode())) for text in found]

    monkeypatch.setattr(dns.resolver, "resolve", resolve)
    return records


def in_pieces(data):
    return [data[start : start + 255] for start in range(0, len(data), 255)]


def verdicts(domain="blog.example", selector=None):
    """Each check as the doctor would print it."""
    lines = []
    for check in dns_records.checks(domain, domain, selector):
        level = "error" if check.certain else "warning"
        lines.append(f"{level if check.fix else 'ok'} {check.what}")
    return dict(zip(["spf", "dkim", "dmarc"], lines, strict=True))


def assert_says(verdict, level, words):
    assert verdict.startswith(level) and words in verdict, verdict


@pytest.mark.parametrize(
    "terms",
    [
        "a mx ptr ?all",
        "INCLUDE:Relay.Example.  -ALL ",
        "a/24 mx:blog.example/24//64 a:six.example//64 -all",
        "ip4:192.0.2.9/24 ip6:2001:db8::/32 ip6:::ffff:192.0.2.1",
        "redirect=relay.example",
        "exists:%{ir}.%{l1r+-}._spf.%{d} include:%{i}.relay.example -all",
        "mx exp=why.blog.example note=hello -all",
        "include:relay.example " * 10 + "-all",
        "mx -all include:gone.example +all",
        "redirect=gone.example mx -all",
        "-include:open.example mx -all",
        " ".join(f"ip4:192.0.2.{n}" for n in range(40)),
    ],
)
def test_good_spf(zone, terms):
    zone["blog.example"] = [f"v=spf1 {terms}"]
    assert_says(verdicts()["spf"], "ok", "has an SPF record")


@pytest.mark.parametrize(
    "term",
    [
        *"inlcude:relay.example include include: ip:192.0.2.1 all:blog.example ~all; --all".split(),
        *"redirect:relay.example relay.example 192.0.2.1 –all".split(),
    ],
)
def test_a_bad_spf_term_is_named_even_after_all(zone, term):
    zone["blog.example"] = [f"v=spf1 mx -all {term}"]
    assert_says(verdicts()["spf"], "error", repr(term))


@pytest.mark.parametrize(
    ("record", "level", "words"),
    [
        ("site-verification=1", "warning", "no SPF record"),
        ("v=spf1", "warning", "nobody"),
        ("v=spf1 -all", "warning", "nobody"),
        ("v=spf1 include:closed.example ~all", "warning", "nobody"),
        ("v=spf1 include=relay.example ~all", "warning", "nobody"),
        ("v=spf1 mx all", "error", "anybody"),
        ("v=spf1 ip4:0.0.0.0/0 -all", "error", "anybody"),
        ("v=spf1 include:open.example -all", "error", "anybody"),
        ("v=spf1 redirect=open.example", "error", "anybody"),
        ("v=spf1 include:typo.example -all", "error", "of typo.example has 'ip:192.0.2.1'"),
        ("v=spf1 include:gone.example -all", "error", "without one: gone.example"),
        ("v=spf1 include:relay..example -all", "error", "without one"),
        ("v=spf1 redirect=gone.example", "error", "without one"),
        ("v=spf1 include:back.example -all", "error", "over 10 DNS look-ups"),
        ("v=spf1 redirect=Blog.Example.", "error", "over 10 DNS look-ups"),
        ("v=spf1" + " include:relay.example" * 11, "error", "over 10 DNS look-ups"),
        ("v=spf1 a mx" + " include:nested.example" * 3, "error", "over 10 DNS look-ups"),
        ("v=spf1 include:down.example -all", "warning", "did not answer for down.example"),
    ],
)
def test_faulty_spf(zone, record, level, words):
    zone["blog.example"] = [record]
    assert_says(verdicts()["spf"], level, words)


@pytest.mark.parametrize(
    ("record", "level", "words"),
    [
        ("v=DKIM1; k=rsa; p = c2Ft cGxl ;", "ok", "selector s1"),
        ("k=ed25519;t=s;h=sha1:sha256;s=email;n=a note;p=c2FtcA==", "ok", "selector s1"),
        ("p=" + "c2Ft" * 100, "ok", "selector s1"),
        ("v=DKIM1; p=", "error", "revokes"),
        ("v=DKIM1; p= ; n=p=old", "error", "revokes"),
        ("v=DKIM1; k=rsa", "error", "no DKIM key"),
        ("v=DKIM1; P=c2Ft", "error", "no DKIM key"),
        ("v=spf1 -all", "error", "no DKIM key under the selector s1."),
    ],
)
def test_dkim(zone, record, level, words):
    zone[KEY] = [record]
    assert_says(verdicts(selector="s1")["dkim"], level, words)


def test_a_revoked_key_under_a_guessed_selector_may_be_an_old_one(zone):
    zone["default._domainkey.blog.example"] = ["v=DKIM1; p="]
    assert_says(verdicts()["dkim"], "ok", "selector s1")
    del zone[KEY]
    assert_says(verdicts()["dkim"], "warning", "revokes")


def test_a_selector_may_be_given_as_its_whole_name():
    assert_says(verdicts(selector=KEY)["dkim"], "ok", "selector s1")


def test_a_parents_key_counts():
    assert_says(verdicts("news.blog.example")["dkim"], "ok", "blog.example has a DKIM key")


@pytest.mark.parametrize(
    ("record", "level", "words"),
    [
        ("V = DMARC1 ; P = Reject ;", "ok", "has a DMARC policy"),
        ("v=DMARC1;p=none;sp=reject;pct=5;fo=0:d;aspf=s;np=reject", "ok", "has a DMARC policy"),
        ("v=DMARC1; p=none; rua=mailto:a@b.example!10m, mailto:c@d.example", "ok", "policy"),
        ("v=DMARC1; rua=mailto:d@blog.example", "warning", "counts as p=none"),
        ("v=DMARC1; p=block; rua=mailto:d@blog.example", "warning", "counts as p=none"),
        ("v=DMARC1", "error", "discard"),
        ("v=DMARC1; sp=none", "error", "discard"),
        ("v=DMARC1; p=rejected", "error", "discard"),
        ("v=DMARC1; p=none rua=mailto:d@blog.example", "error", "discard"),
        ("v=DMARC1; p=none; sp=block", "error", "discard"),
        ("v=DMARC1 p=none", "error", "discard"),
        ("v=dmarc1; p=none", "error", "discard"),
        ("p=none; v=DMARC1", "error", "discard"),
        ("v=spf1 -all", "error", "no valid DMARC policy."),
    ],
)
@pytest.mark.parametrize("domain", ["blog.example", "mail.news.blog.example"])
def test_dmarc(zone, domain, record, level, words):
    zone[POLICY] = [record]
    assert_says(verdicts(domain)["dmarc"], level, words)


def test_several_records(zone):
    zone["blog.example"] += ["v=spf1 mx -all"]
    zone[KEY] += ["p=b3RoZXI="]
    zone[POLICY] += ["v=DMARC1; p=reject"]
    found = verdicts()
    assert_says(found["spf"], "error", "several")
    assert_says(found["dkim"], "warning", "several")
    assert_says(found["dmarc"], "error", "several")


@pytest.mark.parametrize(
    ("records", "level", "words"),
    [
        (["v=DMARC1; p=reject", "v=spf1 -all"], "ok", "p=reject"),
        (["v=DMARC1; p=none", "v=DMARC1; p=reject"], "error", "several"),
        (["v=DMARC1; p=block"], "error", "discard"),
        (["v=DMARC1 p=reject"], "error", "discard"),
        (SERVFAIL, "warning", "could not be checked"),
    ],
)
def test_a_parents_policy_does_not_hide_a_subdomains_own(zone, records, level, words):
    zone["_dmarc.news.blog.example"] = records
    assert_says(verdicts("news.blog.example")["dmarc"], level, words)


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("blog.example", ["warning", "ok", "ok"]),
        ("default._domainkey.blog.example", ["ok", "ok", "ok"]),
        (KEY, ["ok", "warning", "ok"]),
        (POLICY, ["ok", "ok", "warning"]),
    ],
)
def test_a_failed_lookup_hides_nothing_else(zone, name, levels):
    zone[name] = SERVFAIL
    assert [verdict.split()[0] for verdict in verdicts().values()] == levels


def test_a_dead_resolver_is_waited_for_once(monkeypatch):
    # No question times out until all have been asked: SPF, DMARC, and the selectors of two domains.
    all_asked = threading.Barrier(2 + 2 * len(SELECTORS), timeout=30)

    def resolve(name, kind, lifetime):
        all_asked.wait()
        raise dns.resolver.Timeout

    monkeypatch.setattr(dns.resolver, "resolve", resolve)
    for verdict in verdicts("news.blog.example").values():
        assert_says(verdict, "warning", "could not be checked")
