"""The SMTP transport: messages on a session that is logged in, with stages and pipelining."""

import math
import re
import smtplib
from contextlib import suppress
from dataclasses import dataclass

from ...config.senders import SmtpServer
from ...values import Message
from ..attempt import Batch, Failure, Verdict
from ..base import ConnectionLost, DotFree, Session
from . import connecting, replies
from .connecting import TokenSource
from .wire import SmtpSocket, failure_of, reply_text

CONNECT_TIMEOUT = 20
COMMAND_TIMEOUT = 60
FINAL_DOT_TIMEOUT = 600  # RFC 5321: giving up any sooner causes duplicates
_LEADING_DOT = re.compile(rb"\n\.")  # twice as quick as `bytes.replace`


@dataclass(frozen=True)
class SmtpTransport:
    server: SmtpServer
    own_name: str  # for EHLO. Left to itself, `smtplib` makes a slow DNS query
    tokens: TokenSource | None = None  # in place of the password
    has_budget = True
    batch_size = 1
    wants_mime = True

    def connect(self) -> "SmtpSession":
        # The token comes first, or the relay might hang up while we wait for it.
        token = self.tokens.fetch() if self.tokens else None
        smtp = connecting.log_in(self.server, self.own_name, token, CONNECT_TIMEOUT)
        return SmtpSession(smtp, self.server.max_messages)


class SmtpSession(Session):
    """An offer is the envelope, the body is staged, and the commit is the final dot."""

    def __init__(self, smtp: smtplib.SMTP, max_messages: int | None) -> None:
        assert smtp.sock
        self._smtp = smtp
        self._socket = SmtpSocket(smtp.sock)
        self._relay_pipelines = smtp.has_extn("pipelining")
        self._messages_left = max_messages or math.inf
        self._envelope_sent = False  # the next envelope went out with the last final dot
        self._in_data = False
        self._replies_owed = 0  # to commands that were pipelined

    @property
    def pipelining(self) -> bool:
        return self._relay_pipelines and not self.used_up

    @property
    def used_up(self) -> bool:
        return self._messages_left <= 0

    def offer(self, batch: Batch) -> dict[str, Verdict]:
        (message,) = batch.messages
        self._messages_left -= 1  # relays count the refused ones too
        commands = _envelope(message.sender, message.recipients)
        if self._relay_pipelines:
            if not self._envelope_sent:
                self._send("mail", b"".join(commands))
            self._replies_owed = len(commands)
        self._envelope_sent = False
        refused = self._refusals(message, commands)
        if len(refused) == len(message.recipients):
            self._reset()
        else:
            self._in_data = True
        return refused

    def _refusals(self, message: Message, commands: list[bytes]) -> dict[str, Verdict]:
        """Go through the envelope's commands, as far as the relay lets us."""
        mail_from, *rcpt_tos, data = commands
        if verdict := self._ask("mail", mail_from):
            return dict.fromkeys(message.recipients, verdict)
        refused = {}
        for address, rcpt_to in zip(message.recipients, rcpt_tos, strict=True):
            if verdict := self._ask("rcpt", rcpt_to):
                refused[address] = verdict
        if len(refused) == len(message.recipients):
            return refused
        if verdict := self._ask("data", data):
            return dict.fromkeys(message.recipients, verdict) | refused
        return refused

    def _ask(self, stage: str, command: bytes) -> Verdict | None:
        """The relay's refusal of a command, if any. A pipelined one has been sent already."""
        if self._relay_pipelines:
            self._replies_owed -= 1
        else:
            self._send(stage, command)
        return self._refusal(stage, expected=3 if stage == "data" else 2)

    def stage(self, batch: Batch) -> None:
        self._send("data", _dot_stuffed(batch.messages[0].data))

    def commit(self, batch: Batch, following: Batch | None) -> list[Verdict]:
        return [self._send_final_dot(following.messages[0] if following else None)]

    def _send_final_dot(self, following: Message | None) -> Verdict:
        """Send the final dot and, by RFC 2920, the following message's envelope with it."""
        self._check_still_listening()
        self._envelope_sent = following is not None
        self._in_data = False
        try:
            envelope = _envelope(following.sender, following.recipients) if following else []
            self._socket.send(b"".join([b".\r\n", *envelope]), COMMAND_TIMEOUT)
            code, reply = self._socket.reply(FINAL_DOT_TIMEOUT)
        except OSError as error:
            code, reply = 0, failure_of(error).text().encode()
        if 200 <= code < 300:
            return Verdict("sent", reply_text(reply), "end", code)
        if 400 <= code < 600:
            return _verdict("end", code, reply)
        self.usable = False
        return Failure.NO_ANSWER.at("end", reply_text(reply))._replace(action="unknown")

    def accepts(self, sender: str, recipients: tuple[str, ...]) -> bool:
        self._messages_left -= 1
        try:
            commands = _envelope(sender, recipients)[:-1]
            accepted = all(self._command(command) == 250 for command in commands)
        except OSError:
            accepted = self.usable = False
        self._reset()
        return accepted

    def close(self) -> None:
        """Within DATA, hanging up is the only way to take a message back."""
        if self.usable and not (self._in_data or self._envelope_sent):
            with suppress(OSError):
                self._command(b"QUIT\r\n", timeout=1)
        self._socket.close()
        self._smtp.close()

    def _command(self, command: bytes, timeout: float = COMMAND_TIMEOUT) -> int:
        self._socket.send(command, timeout)
        return self._socket.reply(timeout)[0]

    def _send(self, stage: str, data: bytes) -> None:
        try:
            self._socket.send(data, COMMAND_TIMEOUT)
        except OSError as error:
            raise _lost_by(stage, error) from None

    def _refusal(self, stage: str, expected: int) -> Verdict | None:
        try:
            code, reply = self._socket.reply(COMMAND_TIMEOUT)
        except OSError as error:
            raise _lost_by(stage, error) from None
        if code // 100 == expected:
            return None
        if not 400 <= code < 600:
            raise _out_of_step(stage, code, reply)
        return _verdict(stage, code, reply)

    def _check_still_listening(self) -> None:
        """A relay that has already hung up cannot have the message, so that costs no attempt."""
        try:
            if not self._socket.has_spoken():
                return
            code, reply = self._socket.reply(1)
        except OSError as error:
            raise _lost_by("data", error) from None
        if not 400 <= code < 600:
            raise _out_of_step("data", code, reply)
        _raise_if_session_ends("data", code, reply)
        raise ConnectionLost(_verdict("end", code, reply))  # it did not wait for the end to refuse

    def _reset(self) -> None:
        """Read what a refused group still owes. DATA may get 354 although RCPT was refused."""
        try:
            owed, self._replies_owed = self._replies_owed, 0
            codes = [self._socket.reply(COMMAND_TIMEOUT)[0] for _ in range(owed)]
            self.usable = 354 not in codes and self._command(b"RSET\r\n") == 250
        except OSError:
            self.usable = False


def _verdict(stage: str, code: int, reply: bytes) -> Verdict:
    """For a refusal. Raises ConnectionLost if that is about the connection."""
    _raise_if_session_ends(stage, code, reply)
    text = reply_text(reply)
    return Verdict(replies.classify(stage, code, text), text, stage, code)


def _raise_if_session_ends(stage: str, code: int, reply: bytes) -> None:
    lost = ConnectionLost.at(stage, reply_text(reply), code)
    if replies.ends_the_session(lost.verdict):
        raise lost


def _out_of_step(stage: str, code: int, reply: bytes) -> ConnectionLost:
    """For a reply that is neither the one expected nor a refusal."""
    return ConnectionLost.at(stage, reply_text(reply), code)


def _lost_by(stage: str, error: OSError) -> ConnectionLost:
    return ConnectionLost(failure_of(error).at(stage))


def _dot_stuffed(data: bytes) -> bytes:
    """By RFC 5321, so that no line ends the message early, and the final dot begins a line."""
    if isinstance(data, DotFree):
        return data
    if data.startswith(b"."):
        data = b"." + data
    if not data.endswith(b"\r\n"):
        data += b"\r\n"
    return _LEADING_DOT.sub(b"\n..", data)


def _envelope(sender: str, recipients: tuple[str, ...]) -> list[bytes]:
    rcpt_tos = (f"RCPT TO:<{address}>\r\n".encode() for address in recipients)
    return [f"MAIL FROM:<{sender}>\r\n".encode(), *rcpt_tos, b"DATA\r\n"]
