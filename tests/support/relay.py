"""An SMTP server that records what it accepts, and misbehaves on request."""

import socket
import socketserver
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from flask_subscribe import clock
from flask_subscribe.testing import Mail

DROP = "drop"


@dataclass
class Accepted:
    mail: Mail
    sender: str
    at: object


class Relay(socketserver.ThreadingTCPServer):
    """`rule(stage, address)` may return a reply, or DROP to hang up.

    The stages are connect, mail, rcpt, data, body (part of it is read), end, and `silent`, where
    DROP means that the message is taken but never acknowledged.
    """

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Session)
        self.rule = lambda stage, address: None
        self.pipelining, self.delay, self.per_connection = True, 0, None
        self.accepted, self.asked = [], []
        self.connections = self.open = 0
        self.url = f"smtp://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def refuse(self, stage, reply, only=None):
        def rule(at, address):
            return reply if at == stage and (only is None or address in only) else None

        self.rule = rule

    def mend(self):
        self.rule = lambda stage, address: None

    @property
    def mail(self):
        return [accepted.mail for accepted in self.accepted]

    @property
    def copies(self):
        return Counter(address for mail in self.mail for address in mail.recipients)

    def to(self, address):
        return [mail for mail in self.mail if address in mail.recipients]

    def close(self):
        self.shutdown()
        self.server_close()


class HangUp(Exception):
    pass


class Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections += 1
        self.server.open += 1
        self.sender, self.recipients, self.taken = None, [], 0
        with suppress(HangUp, OSError):
            if self.answer("connect", None, "220 test relay"):
                while line := self.rfile.readline():
                    self.command(line.decode().strip())
        self.server.open -= 1

    def say(self, reply):
        self.wfile.write(f"{reply}\r\n".encode())

    def answer(self, stage, address, usual=None):
        reply = self.server.rule(stage, address)
        if reply == DROP:
            self.connection.shutdown(socket.SHUT_RDWR)
            raise HangUp
        if reply or usual:
            self.say(reply or usual)
        if reply and reply.startswith("421"):
            raise HangUp
        return reply is None

    def command(self, line):
        verb, address = line[:4].upper(), line.partition("<")[2].partition(">")[0]
        if verb == "EHLO":
            self.say(
                "250-test relay\r\n" + "250-PIPELINING\r\n" * self.server.pipelining + "250 HELP"
            )
        elif verb == "MAIL":
            if self.taken == self.server.per_connection:
                self.say("421 Too many messages in this session")
                raise HangUp
            self.recipients = []
            self.sender = address if self.answer("mail", address, "250 ok") else None
        elif verb == "RCPT" and self.sender:
            self.server.asked.append(address)
            self.recipients += [address] * self.answer("rcpt", address, "250 ok")
        elif verb == "DATA" and self.recipients:
            if self.answer("data", self.recipients[0], "354 go ahead"):
                self.receive()
        elif verb == "RSET":
            self.sender, self.recipients = None, []
            self.say("250 ok")
        elif verb == "QUIT":
            self.say("221 bye")
            raise HangUp
        else:
            self.say("503 out of order")

    def receive(self):
        lines, first = [], self.recipients[0]
        while (line := self.rfile.readline()) != b".\r\n":
            if not line:
                raise HangUp
            if not lines:
                self.answer("body", first)
            lines.append(line.removeprefix(b"."))
        if self.answer("end", first):
            mail = Mail(tuple(self.recipients), b"".join(lines))
            self.server.accepted.append(Accepted(mail, self.sender, clock.now()))
            self.taken += 1
            time.sleep(self.server.delay)
            self.answer("silent", first, "250 queued as TEST")
        self.sender, self.recipients = None, []
