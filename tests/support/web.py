"""A loopback site whose pages the test writes."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site(ThreadingHTTPServer):
    """A page is HTML, a tuple of status and headers, or a function that returns either."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages = {}
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass  # A crawler that refuses a page hangs up.

    def times_of(self, *paths):
        return [moment for path, moment, _ in self.requests if path in paths]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, time.monotonic(), self.headers))
        pages = self.server.pages
        page = pages.get(self.path, pages.get(self.path.partition("?")[0], (404, {})))
        page = page() if callable(page) else page
        status, headers, body = (200, {}, page) if isinstance(page, str) else (*page, "")
        self.send_response(status)
        for header in ({"Content-Type": "text/html; charset=utf-8"} | headers).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
