"""Commands and replies on an open SMTP session, in as few system calls as can be.

Each call lets go of the GIL, and handing that between many threads is costly.
`smtplib`'s socket polls before every read and write; this one waits only when it has to.
"""

import selectors
import socket
import ssl

from ..attempt import Failure

MAX_REPLY = 100_000
_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


def reply_text(reply: bytes | str) -> str:
    """On one line, and short enough to store."""
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return " ".join(text.split())[:1000]


def failure_of(error: OSError) -> Failure:
    """Why an open connection broke. `smtplib` wraps a timeout in an error of its own."""
    timed_out = isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError)
    return Failure.TIMED_OUT if timed_out else Failure.HUNG_UP


class SmtpSocket:
    """Its methods raise OSError when the connection is over or a wait has timed out."""

    def __init__(self, connected: socket.socket) -> None:
        self._socket, self._received = connected, b""
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connected.setblocking(False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(connected, selectors.EVENT_READ)

    def send(self, data: bytes, timeout: float) -> None:
        try:
            sent = self._socket.send(data)
        except _NOT_YET:
            sent = 0
        if sent < len(data):
            self._socket.settimeout(timeout)
            self._socket.sendall(data[sent:])
            self._socket.setblocking(False)

    def reply(self, timeout: float) -> tuple[int, bytes]:
        """The next reply's code and text. The code is 0 if it has none."""
        text = b""
        while len(text) + len(self._received) < MAX_REPLY:
            line, whole, rest = self._received.partition(b"\n")
            if not whole:
                if not self._selector.select(timeout):
                    raise TimeoutError("The relay did not answer.")
                self._receive()
                continue
            self._received, text = rest, text + b" " + line[4:]
            if line[3:4] != b"-":
                return int(line[:3]) if line[:3].isdigit() else 0, text
        raise ConnectionError("The relay's reply has no end.")

    def has_spoken(self) -> bool:
        """Whether anything has come that was not asked for. Does not wait."""
        self._receive()
        return bool(self._received)

    def close(self) -> None:
        self._selector.close()

    def _receive(self) -> None:
        try:
            data = self._socket.recv(16_384)  # a whole TLS record, so that none is left unseen
        except _NOT_YET:
            return
        if not data:
            raise ConnectionError("The relay hung up.")
        self._received += data
