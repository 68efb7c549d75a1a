"""Serves the made-up sites on loopback."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from belowline.demo.stories import OUTLETS, Article, MadeUpComment, Outlet, articles

CSS_RECIPE = {
    "threads": "a.headline",
    "next_listing": "a.older",
    "thread_author": ".byline",
    "next_page": "a.more",
    "comment": ".comment",
    "comment_id": "::attr(id)",
    "parent_id": "::attr(data-parent)",
    "author": ".name",
    "created_at": "time::attr(datetime)",
    "text": ".body",
}
_PAGE_SIZE = 25
_ADDRESS = re.compile(r"/(\w+)/(\d*)(?:\?page=(\d+))?")


class Sites(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.set_night(1)

    def set_night(self, night: int) -> None:
        self._sites = {outlet.slug: (outlet, articles(outlet, night)) for outlet in OUTLETS}

    def url(self, outlet: Outlet) -> str:
        return f"http://127.0.0.1:{self.server_port}/{outlet.slug}/"

    def page(self, path: str) -> str | None:
        address = _ADDRESS.fullmatch(path)
        if not address or address[1] not in self._sites:
            return None
        outlet, written = self._sites[address[1]]
        page = int(address[3] or 1)
        if not address[2]:
            return _frame(outlet, _listing(written[::-1], page))
        article = next((each for each in written if each.number == int(address[2])), None)
        return _frame(outlet, _article(article, page)) if article else None


class _Handler(BaseHTTPRequestHandler):
    server: Sites

    def do_GET(self) -> None:
        page = self.server.page(self.path)
        self.send_response(200 if page else 404)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write((page or "").encode())

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serving() -> Iterator[Sites]:
    with Sites() as sites:
        threading.Thread(target=sites.serve_forever, daemon=True).start()
        try:
            yield sites
        finally:
            sites.shutdown()


def _frame(outlet: Outlet, content: str) -> str:
    return (
        f"<!doctype html><title>{outlet.name}</title><header><b>{outlet.name}</b> "
        f"This site, its writers and its readers are made up for belowline's "
        f"demo.</header>{content}"
    )


def _listing(written: list[Article], page: int) -> str:
    shown = written[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]
    links = "".join(f'<p><a class="headline" href="{a.number}">{a.title}</a></p>' for a in shown)
    return links + _next_page("older", page, len(written))


def _article(article: Article, page: int) -> str:
    shown = article.comments[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]
    head = f'<h1>{article.title}</h1><p>By <span class="byline">{article.author}</span></p>'
    return head + "".join(map(_comment, shown)) + _next_page("more", page, len(article.comments))


def _comment(comment: MadeUpComment) -> str:
    parent = f' data-parent="c{comment.parent}"' if comment.parent else ""
    return (
        f'<div class="comment" id="c{comment.number}"{parent}><b class="name">{comment.author}</b> '
        f'<time datetime="{comment.posted}">{comment.posted[:10]}</time>'
        + (f'<div class="body">{comment.html}</div></div>' if comment.html else "</div>")
    )


def _next_page(kind: str, page: int, total: int) -> str:
    return (
        f'<a class="{kind}" href="?page={page + 1}">{kind}</a>' if page * _PAGE_SIZE < total else ""
    )
