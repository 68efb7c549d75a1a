"""A loopback site whose pages the test writes."""

import inspect
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


class Site(ThreadingHTTPServer):
    """A page is HTML, JSON, a tuple of status, headers and perhaps a body, or a function.

    A function returns one of those. It may take the request's query and JSON body, as one dict.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages = {}
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass  # A crawler that refuses a page hangs up.

    def take_paths(self):
        """Returns the paths that were asked for since the last call."""
        paths = [path for path, *_ in self.requests]
        self.requests.clear()
        return paths

    def times_of(self, *paths):
        return [moment for path, moment, _ in self.requests if path in paths]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, time.monotonic(), self.headers))
        pages = self.server.pages
        page = pages.get(self.path, pages.get(self.path.partition("?")[0], (404, {})))
        if callable(page):
            page = page(self._asked()) if inspect.signature(page).parameters else page()
        status, headers, body = (*page, "")[:3] if isinstance(page, tuple) else (200, {}, page)
        kind = "text/html; charset=utf-8"
        if isinstance(body, dict | list):
            kind, body = "application/json", json.dumps(body)
        elif isinstance(body, str) and body.startswith("<?xml"):
            kind = "application/xml"
        self.send_response(status)
        for header in ({"Content-Type": kind} | headers).items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else body.encode())

    do_POST = do_GET

    def _asked(self):
        query = parse_qs(urlsplit(self.path).query, keep_blank_values=True)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        asked = {key: values if key.endswith("[]") else values[0] for key, values in query.items()}
        return asked | json.loads(body or "{}")

    def log_message(self, *_):
        pass
