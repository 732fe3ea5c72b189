"""A light SMTP server that counts. The replies to one read go together, after one delay.

`python -m benchmarks.sink PORT DELAY [CERTIFICATE]`. With a certificate, it speaks TLS.
The command XTALLY answers with the messages and distinct recipients since the last XZERO, the
seconds between the first and the last, and its own CPU time. The first is kept in first.eml.
"""

import asyncio
import ssl
import sys
import time
from pathlib import Path

_REPLIES = {
    b"EHLO": b"250-sink\r\n250 PIPELINING\r\n",
    b"DATA": b"354 go\r\n",
    b"QUIT": b"221 bye\r\n",
}


class Tally:
    def __init__(self):
        self.messages, self.recipients, self.first, self.last = 0, set(), 0, 0
        self.cpu_before = time.process_time()


class Session(asyncio.Protocol):
    tally, delay = Tally(), 0.0

    def connection_made(self, transport):
        self.transport, self.rest, self.in_data, self.recipient = transport, b"", False, None
        self.kept = b""
        self.reply(b"220 sink\r\n")

    def reply(self, data):
        if self.delay:
            asyncio.get_running_loop().call_later(self.delay, self.transport.write, data)
        else:
            self.transport.write(data)

    def data_received(self, data):
        if self.in_data and not self.tally.messages:
            self.kept += data
        data, at, replies = self.rest + data, 0, b""
        if self.in_data:  # a client must wait for replies, so the final dot is near the end
            at = max(0, len(data) - 1000)
        while (end := data.find(mark := b"\r\n.\r\n" if self.in_data else b"\r\n", at)) >= 0:
            replies += self.message() if self.in_data else self.command(data[at:end])
            at = end + len(mark)
        self.rest = data[max(at, len(data) - 4) if self.in_data else at :]
        if replies:
            self.reply(replies)

    def message(self):
        tally, self.in_data = self.tally, False
        if not tally.messages:
            Path("first.eml").write_bytes(self.kept.partition(b"\r\n.\r\n")[0])
        tally.messages += 1
        tally.recipients.add(self.recipient)
        tally.last = time.monotonic()
        tally.first = tally.first or tally.last
        return b"250 queued\r\n"

    def command(self, line):
        verb, tally = line[:4].upper(), self.tally
        self.in_data = verb == b"DATA"
        if verb == b"RCPT":
            self.recipient = line
        elif verb == b"XZER":
            Session.tally = Tally()
        elif verb == b"XTAL":
            span, cpu = tally.last - tally.first, time.process_time() - tally.cpu_before
            return f"250 {tally.messages} {len(tally.recipients)} {span} {cpu}\r\n".encode()
        return _REPLIES.get(verb, b"250 ok\r\n")


async def main(port, delay, certificate=None):
    Session.delay, tls = float(delay), None
    if certificate:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(certificate)
    loop = asyncio.get_running_loop()
    server = await loop.create_server(Session, "127.0.0.1", int(port), ssl=tls)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
