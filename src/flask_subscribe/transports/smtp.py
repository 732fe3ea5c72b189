"""One SMTP connection. `smtplib` greets and logs in; this adds stages and pipelining."""

import smtplib
import ssl
from contextlib import suppress

from ..config.parsers import SmtpServer
from ..values import Message
from . import smtp_replies
from .attempt import Verdict
from .smtp_socket import SmtpSocket

CONNECT_TIMEOUT = 20
COMMAND_TIMEOUT = 60
FINAL_DOT_TIMEOUT = 600  # RFC 5321: giving up any sooner causes duplicates


class Broken(Exception):
    """The connection is over, and the message in hand surely did not arrive."""

    def __init__(self, stage: str, code: int, text: str) -> None:
        self.verdict = Verdict("pause", text, stage, code, dropped=True)


def _text(reply: bytes | str) -> str:
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return " ".join(text.split())[:1000]


def _broken(stage: str, error: Exception) -> Broken:
    if isinstance(error, smtplib.SMTPResponseException):
        return Broken(stage, max(error.smtp_code, 0), _text(error.smtp_error))
    # A UnicodeError quotes the text that it failed on, which may be the password.
    detail = "the login must be ASCII" if isinstance(error, UnicodeError) else error
    return Broken(stage, 0, f"{type(error).__name__}: {detail}")


def open_session(server: SmtpServer, own_name: str) -> smtplib.SMTP:
    stage = "connect"
    smtp: smtplib.SMTP | None = None
    try:
        if server.tls == "implicit":
            context = ssl.create_default_context()
            smtp = smtplib.SMTP_SSL(
                server.host, server.port, own_name, timeout=CONNECT_TIMEOUT, context=context
            )
        else:
            smtp = smtplib.SMTP(server.host, server.port, own_name, timeout=CONNECT_TIMEOUT)
        if server.tls == "starttls":
            smtp.starttls(context=ssl.create_default_context())
        smtp.ehlo_or_helo_if_needed()
        if server.user:
            stage = "auth"
            smtp.login(server.user, server.password)
        return smtp
    except (OSError, UnicodeError) as error:
        if smtp:
            smtp.close()
        raise _broken(stage, error) from None


class SmtpChannel:
    """A message takes three calls: `offer` its envelope, `write` its body, and `finish` it."""

    def __init__(self, server: SmtpServer, own_name: str) -> None:
        self._smtp = open_session(server, own_name)
        assert self._smtp.sock
        self._socket = SmtpSocket(self._smtp.sock)
        self.chains = self._smtp.has_extn("pipelining")
        self.usable = True
        self._announced = False  # the next envelope went out with the last final dot
        self._in_data = False

    def offer(self, message: Message) -> dict[str, Verdict]:
        """The recipients who were refused. If that is all of them, nothing more is to be done."""
        commands = _envelope(message)
        if self.chains and not self._announced:
            self._send("mail", b"".join(commands))
        self._announced = False
        unanswered = len(commands)

        def ask(stage: str, command: bytes, expected: int = 2) -> Verdict | None:
            nonlocal unanswered
            if not self.chains:
                self._send(stage, command)
            unanswered -= 1
            return self._refusal(stage, expected)

        refused = {}
        if not (refusal := ask("mail", commands[0])):
            for address, command in zip(message.recipients, commands[1:], strict=False):
                if verdict := ask("rcpt", command):
                    refused[address] = verdict
            if len(refused) < len(message.recipients) and not (
                refusal := ask("data", commands[-1], 3)
            ):
                self._in_data = True
                return refused
        self._reset(unanswered if self.chains else 0)
        return {**(dict.fromkeys(message.recipients, refusal) if refusal else {}), **refused}

    def write(self, message: Message) -> None:
        """It needs no dot-stuffing: `emails.mime` begins no line with a dot."""
        self._send("data", message.data)

    def finish(self, message: Message, following: Message | None) -> Verdict:
        """Send the final dot and, by RFC 2920, the following message's envelope with it."""
        self._check_still_listening()
        self._announced, self._in_data = following is not None, False
        try:
            envelope = _envelope(following) if following else []
            self._socket.send(b"".join([b".\r\n", *envelope]), COMMAND_TIMEOUT)
            code, reply = self._socket.reply(FINAL_DOT_TIMEOUT)
        except OSError as error:
            code, reply = 0, str(error).encode()
        if 200 <= code < 300:
            return Verdict("sent", _text(reply), "end", code)
        if code == 421:
            raise Broken("end", code, _text(reply))
        if 400 <= code < 600:
            return _verdict("end", code, reply)
        self.usable = False
        return Verdict(
            "unknown", f"No answer to the final dot: {_text(reply)}", "end", dropped=True
        )

    def accepts(self, sender: str, address: str) -> bool:
        """Whether the relay would take mail for an address. None is sent."""
        try:
            commands = _envelope(Message("", sender, (address,), b""))[:-1]
            accepted = all(self._command(command) == 250 for command in commands)
        except OSError:
            accepted = self.usable = False
        self._reset(0)
        return accepted

    def close(self) -> None:
        """Within DATA, hanging up is the only way to take a message back."""
        if self.usable and not (self._in_data or self._announced):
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
            raise _broken(stage, error) from None

    def _refusal(self, stage: str, expected: int) -> Verdict | None:
        try:
            code, reply = self._socket.reply(COMMAND_TIMEOUT)
        except OSError as error:
            raise _broken(stage, error) from None
        if code // 100 == expected:
            return None
        if code == 421 or not 400 <= code < 600:
            raise Broken(stage, code, _text(reply))
        return _verdict(stage, code, reply)

    def _check_still_listening(self) -> None:
        """A relay that has already hung up cannot have the message, so that costs no attempt."""
        try:
            if not self._socket.has_spoken():
                return
            code, reply = self._socket.reply(1)
        except OSError as error:
            raise _broken("data", error) from None
        broken = Broken("data", code, _text(reply))
        if code != 421 and 400 <= code < 600:  # it did not wait for the end to refuse
            broken.verdict = _verdict("end", code, reply)._replace(dropped=True)
        raise broken

    def _reset(self, unanswered: int) -> None:
        """Read what a refused group still owes. DATA may get 354 although RCPT was refused."""
        try:
            codes = [self._socket.reply(COMMAND_TIMEOUT)[0] for _ in range(unanswered)]
            self.usable = 354 not in codes and self._command(b"RSET\r\n") == 250
        except OSError:
            self.usable = False


def _verdict(stage: str, code: int, reply: bytes) -> Verdict:
    return Verdict(smtp_replies.classify(stage, code, _text(reply)), _text(reply), stage, code)


def _envelope(message: Message) -> list[bytes]:
    recipients = (f"RCPT TO:<{address}>\r\n".encode() for address in message.recipients)
    return [f"MAIL FROM:<{message.sender}>\r\n".encode(), *recipients, b"DATA\r\n"]
