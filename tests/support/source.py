"""A web server for templates and feeds."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Source(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.redirects, self.requests = {}, {}, []
        self.status, self.delay = 200, 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        source = self.server
        source.requests.append((self.path, self.headers["Authorization"]))
        time.sleep(source.delay)
        with suppress(OSError):
            if self.path in source.redirects:
                self.send_response(302)
                self.send_header("Location", source.redirects[self.path])
            else:
                self.send_response(source.status if self.path in source.files else 404)
            self.end_headers()
            self.wfile.write(source.files.get(self.path, "").encode())

    def log_message(self, *_):
        pass
