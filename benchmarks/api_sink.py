"""A light stand-in for Resend's API: `python -m benchmarks.api_sink PORT DELAY`.

A GET answers with the emails and distinct recipients since the last GET.
"""

import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

recipients = []


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_a_batch = isinstance(request, list)
        emails = request if is_a_batch else [request]
        recipients.extend(email["to"][0] for email in emails)
        time.sleep(float(sys.argv[2]))
        self.answer({"data": [{"id": "sample"}] * len(emails)} if is_a_batch else {"id": "sample"})

    def do_GET(self):
        counts = [len(recipients), len(set(recipients))]
        recipients.clear()
        self.answer(counts)

    def answer(self, value):
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 100
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
