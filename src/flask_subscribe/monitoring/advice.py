"""What the owner can do about a relay that is paused, or that the doctor cannot use."""

import re

from ..transports.attempt import Failure, Verdict
from ..transports.smtp import replies

_PORTS = "smtp:// is for port 587, and smtps:// for 465."
_BLOCKED = (
    "Many hosting companies block ports 25, 465 and 587."
    " There, set SUBSCRIBE_PROVIDER_URL to send by HTTP instead."
)
_USE_A_TOKEN = (
    "It takes no password for this account. Log in with OAuth, through @subscribe.smtp_token."
)
_OWN_TRANSPORT = "This comes from your @subscribe.transport function. Check it, and its provider."
_LOGIN_REFUSED = "Check the user and password in its URL, and that they are percent-encoded."
_TROUBLE_THERE = "The trouble seems to be the relay's. If it lasts, see its log or status page."
_TOO_MANY_CONNECTIONS = (
    "It allows fewer connections at once. Lower SUBSCRIBE_CONNECTIONS, or run fewer workers."
)

_FOR_FAILURE = {
    Failure.UNKNOWN_HOST: "Check the host name in its URL, and that this machine's DNS works.",
    Failure.REFUSED: f"Check that the relay is running, and the host and port in its URL. {_BLOCKED}",
    Failure.UNREACHABLE: (
        f"Check the host and port in its URL, and that no firewall is in the way. {_BLOCKED}"
    ),
    Failure.NO_GREETING: (
        f"The port may expect TLS from the start: {_PORTS} If it is right, see the relay's log."
    ),
    Failure.NOT_SMTP: f"The port in its URL is another service's: {_PORTS}",
    Failure.NOT_TLS: f"Begin its URL with smtp://, or change the port: {_PORTS}",
    Failure.TLS_FAILED: "Check that the relay has a certificate, and allows TLS 1.2 or later.",
    Failure.CERTIFICATE: (
        "Its URL must name the host that the certificate is for, and the certificate must be in"
        " date. To trust a private authority, set the environment variable SSL_CERT_FILE."
    ),
    Failure.NO_STARTTLS: (
        f"Use a port that has TLS: {_PORTS} On a network that you trust, add ?tls=off to its URL."
    ),
    Failure.NO_LOGIN: (
        "Most relays offer one only over TLS, on port 587 or 465."
        " If this one needs none, take the user and password out of its URL."
    ),
    Failure.NO_PASSWORD_LOGIN: (
        "Switch on PLAIN or LOGIN there or, if it offers XOAUTH2, use @subscribe.smtp_token."
    ),
    Failure.NO_TOKEN_LOGIN: (
        "Check the host in its URL, or remove @subscribe.smtp_token and put a password there."
    ),
    Failure.NO_TOKEN: (
        "Your @subscribe.smtp_token function must return the access token as text."
        " Call it in `flask shell` to see what goes wrong."
    ),
    Failure.TOKEN_REFUSED: (
        "Check that @subscribe.smtp_token returns an access token that has not expired, has the"
        " scope for SMTP, and is for the user in the relay's URL."
    ),
    Failure.TIMED_OUT: "It is overloaded, or the network loses its answers. Check both.",
    Failure.NO_ANSWER: "It may have taken that message. Its log should say so, and why it stalled.",
    Failure.HUNG_UP: "If it keeps doing so, its log should say why. A firewall may also cut in.",
    Failure.TRANSPORT_UNREACHABLE: (
        "Check the URL that your @subscribe.transport function calls, and that its provider is up."
    ),
    Failure.PROVIDER_UNREACHABLE: (
        "Check the host in the provider's URL, and that this machine may reach {provider}."
    ),
    Failure.REQUEST_UNANSWERED: "{provider} may have taken that email. Its log should say so.",
    Failure.PROVIDER_DOWN: "The trouble is {provider}'s. If it lasts, see its status page.",
    Failure.UNKNOWN_ANSWER: "Look up this answer in {provider}'s manual. Nobody is suppressed for it.",
    Failure.NO_CREDENTIALS: (
        "Put KEY_ID:SECRET in the provider's URL, or give this machine a role for {provider}."
    ),
    Failure.KEY_REFUSED: (
        "Check that the provider's URL has a key of {provider}'s that may send from this machine,"
        " and the host of your account's region."
    ),
    Failure.SENDER_REFUSED: (
        "Verify the From address or its domain with {provider}."
        " In a sandbox or a trial, every recipient must be verified too."
    ),
    Failure.NO_STREAM: (
        "Make the stream `broadcast` in {provider}, or name yours with ?stream= in the provider's URL."
    ),
    Failure.ACCOUNT_STOPPED: (
        "{provider} has stopped this account, or has yet to approve it. Its dashboard will say why."
    ),
    Failure.QUOTA_USED_UP: (
        "Raise your plan with {provider}, or lower the budget to what it allows."
    ),
    Failure.RATE_LIMITED: "Give the budget a rate for each second that {provider} allows.",
    Failure.KEY_WAS_USED: "{provider} took a new request for a repeat. It gets another key.",
    Failure.REFUSES_EVERYBODY: (
        "Either the relay refuses everybody, or these readers or this email are at fault."
        " Send yourself a test to see which. Nobody is suppressed meanwhile."
    ),
    Failure.UNFORESEEN: "The log has the details.",
}

# For the words of a reply. The first that matches wins, so the more specific come first.
_FOR_WORDS = {
    r"smtpclientauthentication is disabled": (
        "Have the Microsoft 365 admin switch on Authenticated SMTP for this mailbox."
    ),
    r"application-specific password|app password": (
        "It wants an app password in its URL, or OAuth through @subscribe.smtp_token."
    ),
    r"basic auth|5\.7\.30\b|5\.7\.139\b.*security defaults"
    r"|password (auth\w*|login) (is )?(disabled|not)": _USE_A_TOKEN,
    r"too many (\w+ )?(login|auth)": (
        "It limits logins. Check the password, and lower SUBSCRIBE_CONNECTIONS."
    ),
    r"(block|black|deny) ?list|\b(rbl|dnsbl|spamhaus|spamcop)\b|blocked using|reputation"
    r"|banned|\bip\b.{0,40}(blocked|listed)": (
        "The sending address is on a blocklist. Ask for its removal, or use a hosted relay."
    ),
    r"quota|rate[- ]?(over)?limit|sending rate|throttl|credits|limit (exceeded|reached)"
    r"|(sending|daily|hourly|monthly|relay) limit|too many|per (second|minute|hour|day)": (
        "Its quota or rate is used up. Lower the budget to what it allows, or raise your plan."
    ),
    r"(sending|account)\b.{0,30}(paused|suspended|disabled|blocked|locked)|under review"
    r"|pending approval|payment|billing": (
        "The provider has stopped this account. Its dashboard or its support will say why."
    ),
    r"starttls|encryption|\btls\b": (
        "It wants TLS. Take ?tls=off out of its URL or, on loopback, add ?tls=on."
    ),
    r"\b(helo|ehlo)\b": "It refuses the name that we greet it with. Set ?ehlo=NAME in its URL.",
    r"reverse dns|\b(rdns|ptr)\b|cannot find your (reverse )?hostname": (
        "Give this machine's IP address a reverse DNS name, or use a hosted relay."
    ),
    r"\b(spf|dkim|dmarc)\b": (
        "The From's domain does not vouch for this mail. Run `flask subscribe doctor` on its DNS."
    ),
    r"not authori[sz]ed to perform": (
        "Give the login's IAM user the permission ses:SendRawEmail for the From address."
    ),
    r"(not |un)verified|verify (a|your) domain|sandbox|trial account|sender (identity|signature)": (
        "Verify the From address or its domain with the provider."
        " In a sandbox or a trial, every recipient must be verified too."
    ),
    r"relay\w* (\w+ ){0,2}(denied|prohibited|refused|not )|(unable|not \w+) to relay"
    r"|(not|n't|cannot) relay|no relaying|rcpthosts|client host rejected": (
        "It will not pass on mail from us. Put a login in its URL, or have it trust this machine."
    ),
    r"^530 |auth\w* (is )?required|authenticate first|not authenticated": (
        "It wants a login. Put the user and password in its URL."
    ),
    r"\bsender\b|send ?as|\bfrom (address|header|domain)|mail from": (
        "This login may not send from that address."
        " Check SUBSCRIBE_FROM and SUBSCRIBE_ENVELOPE_FROM, or allow them at the relay."
    ),
    r"^535 |credentials|password|api key": _LOGIN_REFUSED,
}
_ADDRESSES_AND_LINKS = re.compile(r"https?://\S+|[^\s@]{1,64}@\S+")


def advice_on(verdict: Verdict | None) -> str:
    """A pause has no verdict if a webhook began it, or an earlier version."""
    if verdict is None:
        return _TROUBLE_THERE
    if verdict.code:
        return _for_reply(verdict)
    # With Authenticated SMTP switched off, Microsoft 365 refuses a good token too.
    if "SmtpClientAuthentication" in verdict.text:
        return _for_reply(verdict)
    if verdict.failure:
        return _FOR_FAILURE[verdict.failure].format(provider=verdict.provider)
    if verdict.stage == "end":  # where all of a custom transport's verdicts are
        return _OWN_TRANSPORT
    return _TROUBLE_THERE


def _for_reply(verdict: Verdict) -> str:
    if replies.is_connection_limit(verdict):
        return _TOO_MANY_CONNECTIONS
    if replies.is_idle_timeout(verdict):
        return "It keeps hanging up while it waits for us. Look for a slow database or network."
    words = _ADDRESSES_AND_LINKS.sub(" ", str(verdict).lower())
    for pattern, advice in _FOR_WORDS.items():
        if re.search(pattern, words):
            return advice
    if verdict.code < 500:
        return _TROUBLE_THERE
    if verdict.stage == "auth":
        return _LOGIN_REFUSED
    return "Look up this reply in the provider's manual, or in the relay's log."
