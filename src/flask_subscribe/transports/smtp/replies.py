"""What a refusal means. Codes alone mislead, so the words decide first.

The stages are connect, auth, mail, rcpt, data and end (after the final dot).
"""

import re

from ...values import Action
from ..attempt import Verdict


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_WHO = r"(user|recipient|rcpt|mail ?box|address|account|alias|addressee|local[- ]part)"
_NOISE = re.compile(
    r"https?://\S+|<[^<>\s]*>|\S{1,320}@\S+|\b(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,6}\b(?![.:]\w)"
)
_STATUS = re.compile(r"(?<![\d.])([45])\.(\d{1,3}\.\d{1,3})(?!\.?\d)")

_TOO_BIG = _any(
    r"(message|mail|header|line)s? (size|length|(file |is )?too (big|large|long))",
    r"size (limit|exceed)|exceeds? (the )?(max\w* |fixed )*(message )?size",
)
_RECIPIENT_BUSY = _any(
    r"receiving mail (at a rate|too quickly)|received too many|gr[ae]y-? ?list",
    r"(recipient|mail ?box) rate limit",
)
# These borrow the words of our own problems, and are about one recipient or one message.
_RECIPIENT_WILL_NOT = _any(
    r"recipient (has blocked|is on)|resolver\.rst|(listed|blocked) (url|link|domain in)",
    r"external (e-?)?mail|by the (recipient|administrator)",
)
_RECIPIENT_CHECKED = _any(r"(?<!sender )address rejected: un(verified|deliverable) address")
_ASIDE = _any(
    r"return(ed|ing) to (the )?sender",
    r"(see|read) our polic\w+",
    r"5\.1\.0 - unknown address error",  # Cisco's gateways put this before any refusal
    r"recipient (could not be|not) verified",
)
_SENDING_LIMIT = _any(
    r"storedrv\.submission.{0,40}quota",
    r"(send\w*|relay|submission|daily|hourly|monthly|outbound|outgoing|messaging) ?(\w+ ){0,2}(quota|limit)",
    r"too many (e-?mails|messages|mails|concurrent|requests|login|\w+ (this|per|in the last))",
    r"rate[- ]?(over)?limit|sending rate|throttl|max\w* (e-?mails|messages|credits)",
    r"(e-?mails|messages|recipients) per (hour|day|minute)|(insufficient|out of|no) (\w+ )?credits",
)
_CONNECTION_LIMIT = _any(
    r"(concurrent|simultaneous|parallel) (\w+ )?(connection|session)|concurrency",
    r"(too many|max\w*|number of) (\w+ ){0,2}(connections|sessions)",
    r"(connection|session|sender thread)s? (\w+ )?limit",
)
_FULL = _any(
    r"over ?(the )?quota|out of storage|(mail ?box|inbox|folder|account|user)('s)? (is )?full",
    r"(mail ?box|disk|storage|user|recipient)('s)? (\w+ ){0,2}(quota|size limit)|storage allocation",
    r"(insufficient|not enough) (disk|mailbox)|exceeded storage|, full\b|pleine|postfach (ist )?voll|buz.n lleno",
)
_OURS = _any(
    r"relay\w* (\w+ ){0,2}(denied|prohibited|refused|not (allowed|permitted))|no relaying",
    r"(unable|not (\w+ )?(allowed|permitted|configured|authori[sz]ed)) to (relay|send|perform)",
    r"(not|n't|cannot) relay|rcpthosts|open relay",
    r"authenticat|auth ?required|log ?in|credentials|password|api key|starttls|\btls\b|encryption",
    r"\bsenders?\b|send ?as|\bfrom (address|header|domain|field)|mail from|return[- ]path|sending domain",
    r"(not |un)verified|verify (a|your) domain|sandbox|authori[sz]ed recipients|trial account",
    r"sending (is |has been )?(paused|suspended|disabled|blocked)|under review|pending approval",
    r"your (\w+ )?account|\b(helo|ehlo)\b|client host|reverse dns|\b(rdns|ptr|spf|dmarc)\b",
    r"(relaying|outgoing|outbound|smtp access|submission)\b.{0,60}(disabled|suspended|blocked)",
    r"payment|billing|(in|on) this account|contact support|remote domains|check for new mail first",
    r"dkim (check|signature|verif|valid|fail)",
    r"(block|black|deny) ?list|\b(rbl|dnsbl|spamhaus|spamcop)\b|blocked using|reputation",
    r"\b(your|sending|source|banned|client) ip\b|\bip (address )?(\S+ ){0,3}(blocked|banned|listed)",
)
_LATER = _any(
    r"try (\w+ )?(again )?later|temporar|deferred|too many recipients|not found, try again"
)
_POLICY = _any(
    r"spam|virus|malware|phish|polic(y|ies)|content|\bu[bc]e\b|unsolicited|abuse|blocked|filter",
    r"\bloop|hop count|too many hops|attachment|\bheader",
)
_DEAD = _any(
    rf"(unknown|invalid|no such|non-?existe?a?nt|inactive|illegal|unrout(e)?able|bad destination) (\w+ )?{_WHO}",
    rf"{_WHO}s? ?(name |address )?(is |was )?(unknown|not ?found|invalid|not (exist|known|listed))",
    rf"{_WHO}\b.{{0,70}}(does ?n[o']t exist|no longer (on|exist|avail|valid|active|in use|here)|could ?n[o']t be found)",
    rf"{_WHO}\b.{{0,40}}(disabled|discontinued|deactivated|deleted|is inactive)",
    rf"not (a valid|our|a known) ({_WHO}|customer)|no (mail ?box|user) (here|by that name|found)",
    r"does ?n[o']t have an? .{0,40}account|no such (domain|host|person)|host unknown",
    # How Outlook.com, Microsoft 365 and Cisco's gateways say that there is no such user.
    r"5\.5\.0.{0,40}mailbox unavailable|mailbox unavailable.{0,50}5\.5\.0",
    r"5\.4\.1\W+recipient address rejected: access denied|#5\.1\.0 address rejected",
    r"null ?mx|(domain|host)\b.{0,40}(does not accept mail|not found|does not exist)",
    r"5\.4\.4\W+invalid domain|indicated no smtp service",
    r"couldn't find (a mail exchanger|any host)|illegal host/domain",
    rf"{_WHO} (name )?(is |was )?not recogni[sz]ed|unrecogni[sz]ed (recipient|user)",
    r"invalid final delivery user|not listed in .{0,30}(directory|address book)|wasn't found at",
    r"(destinataire|utilisateur) (invalide|inconnu)|(usuario|destinatario) (desconocido|inexistente)",
    r"(benutzer|empf.nger) unbekannt|unbekannter (benutzer|empf.nger)",
)
_BLOCKLIST_LINK = re.compile(
    r"https?://\S{0,200}(dnsbl|\brbl|(block|black|deny)-?list|spamhaus|spamcop|sorbs|abuseat)"
)
_DEAD_STATUS = ("1.1", "1.2", "1.3", "1.6", "1.10")
_OUR_STATUS = ("1.7", "1.8", "4.5", "7.8", "7.13", "7.23", "7.25", "7.26")


def _words(text: str) -> str:
    """Without addresses, hosts and links: `spam@example.com` says nothing about spam."""
    return " ".join(_NOISE.sub(" ", text[:2000].lower()).split())


def classify(stage: str, code: int, text: str) -> Action:
    if stage in ("connect", "auth") or code in (421, 525, 530, 534, 535, 538):
        return "pause"
    words = _ASIDE.sub("", _words(text))
    found = _STATUS.search(words)
    status = found[2] if found else ""
    permanent = code >= 500 and not (found and found[1] == "4")
    refused: Action = "fail" if permanent else "retry"
    if _TOO_BIG.search(words) or status in ("2.3", "3.4"):
        return refused
    if _RECIPIENT_BUSY.search(words) and stage != "mail":
        return "retry"
    if stage == "mail" or _SENDING_LIMIT.search(words) or _CONNECTION_LIMIT.search(words):
        return "pause"
    if _FULL.search(words) or status == "2.2" or _RECIPIENT_WILL_NOT.search(words):
        return refused
    if _is_ours(stage, status, words):
        return "pause"
    if not permanent or _LATER.search(words):
        return "retry"
    if _POLICY.search(words) or "quota" in words:
        return "fail"
    return "suppress" if _is_dead(stage, status, words, text) else "fail"


def _is_ours(stage: str, status: str, words: str) -> bool:
    if _RECIPIENT_CHECKED.search(words):
        return False
    # Under a status about permission, "account" and "user" mean the one that logged in.
    login = status.startswith("7.") and re.search(
        r"(?<!email )account\b.{0,20}(dis|deact|susp)|denied.{0,5}invalid user", words
    )
    quota = "quota" in words and stage != "rcpt"
    return bool(login or quota or status in _OUR_STATUS or _OURS.search(words))


def _is_dead(stage: str, status: str, words: str, text: str) -> bool:
    # Some servers refuse a listed sender with an address's status, and only a link to say why.
    if status in _DEAD_STATUS and not _links_to_blocklist(text):
        return True
    # After RCPT, an "invalid address" may be any in the headers, and a "domain" one in a link.
    about_recipient = stage == "rcpt" or re.search(r"\b(user|recipient|mail ?box)", words)
    named = "@" in text and not re.search(r"(invalid|illegal) address|domain", words)
    return bool((about_recipient or named) and _DEAD.search(words))


def _links_to_blocklist(text: str) -> bool:
    return bool(_BLOCKLIST_LINK.search(text[:2000].lower()))


def says_dead(text: str) -> bool:
    """Whether the words of a refusal that is reported later say that the address is dead."""
    return classify("rcpt", 550, text) == "suppress"


def says_full(text: str) -> bool:
    return bool(_FULL.search(_words(text)))


def clears_the_address(text: str) -> bool:
    """Whether a remote server's words put the blame on something other than the address."""
    words, status = _words(text), _STATUS.search(text)
    if "suppress" in words:  # the provider's own list, which it keeps from earlier bounces
        return False
    coded = status and (status[1] == "4" or status[2].startswith("7.") or status[2] in _OUR_STATUS)
    other_cause = coded or any(rule.search(words) for rule in (_FULL, _TOO_BIG, _POLICY, _OURS))
    return bool(other_cause or _links_to_blocklist(text)) and not says_dead(text)


def signature(reply: str) -> str:
    """Its code and first words: the same for refusals that differ only in addresses and ids."""
    plain = (word for word in _words(reply).split() if not re.search(r"\d", word))
    code = re.findall(r"\b[45]\d\d\b", reply)[:1]
    return " ".join(code + re.findall(r"[a-z]+", " ".join(plain))[:6])


# Replies that are about the connection, and say nothing of the message that they answer


def is_idle_timeout(verdict: Verdict) -> bool:
    if verdict.code not in (421, 451):
        return False
    if "timeout waiting for data" in verdict.text.lower():  # Amazon SES
        return True
    # 4.4.2 is a bad connection. After the final dot, it may be one further along the mail's way.
    return verdict.text.startswith("4.4.2") and verdict.stage != "end"


def is_connection_limit(verdict: Verdict) -> bool:
    """Microsoft 365 tells of its limit only after the final dot."""
    if verdict.stage == "rcpt":  # there, the relay may be quoting the reader's server
        return False
    return verdict.code >= 400 and bool(_CONNECTION_LIMIT.search(_words(verdict.text)))


def ends_the_session(verdict: Verdict) -> bool:
    return verdict.code == 421 or is_idle_timeout(verdict) or is_connection_limit(verdict)
