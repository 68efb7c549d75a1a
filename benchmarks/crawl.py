"""Crawls a loopback site into Postgres, beside a plain Scrapy spider that inserts each comment."""

import html
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from benchmarks.harness import cost_of, data_file, read_rows, report, scratch
from db.connection import connect, execute
from flows.project.folder import Project
from flows.server.launch import prefect_server

COMMENTS_A_PAGE, LINKS_A_PAGE = 50, 50
_RECIPE = """
[sources.site.css]
threads = "h2 a"
next_listing = "a[rel=next]"
comment = "li.comment"
comment_id = "::attr(id)"
author = ".author"
created_at = "time::attr(datetime)"
text = ".comment-content"
"""


def site_of(texts: list[str]) -> dict[str, bytes]:
    def frame(title: str, content: str) -> bytes:
        menu = "".join(
            f'<li><a href="https://example.org/{n}">Topic {n}</a></li>' for n in range(60)
        )
        page = (
            f"<html><title>{title}</title><body><nav><ul>{menu}</ul></nav>{content}</body></html>"
        )
        return page.encode(errors="replace")

    def comment(number: int) -> str:
        return (
            f'<li class="comment" id="comment-{number + 10_000}"><footer><b class="author">reader'
            f'{number % 997}</b> <time datetime="2024-03-01T10:{number % 60:02}:00Z">1 March</time>'
            f'</footer><div class="comment-content"><p>{html.escape(texts[number])}</p></div></li>'
        )

    pages, threads = {}, range(len(texts) // COMMENTS_A_PAGE)
    for n in threads:
        items = "".join(map(comment, range(n * COMMENTS_A_PAGE, (n + 1) * COMMENTS_A_PAGE)))
        pages[f"/piece-{n}"] = frame(f"Piece {n}", f"<h1>Piece {n}</h1><ol>{items}</ol>")
    for number, start in enumerate(threads[::LINKS_A_PAGE], 1):
        shown = threads[start : start + LINKS_A_PAGE]
        links = "".join(f'<h2><a href="/piece-{n}">Piece {n}</a></h2>' for n in shown)
        onward = f'<a rel="next" href="/?page={number + 1}">Older</a>' * (shown[-1] != threads[-1])
        pages[f"/?page={number}" if number > 1 else "/"] = frame("Site", links + onward)
    return pages


@contextmanager
def serving(pages: dict[str, bytes]) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True  # Or each reply would stall for 40 ms.

        def do_GET(self) -> None:
            page = pages.get(self.path, b"")
            self.send_response(200 if page else 404)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(page)))
            self.end_headers()
            self.wfile.write(page)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def ours(url: str, recipe: str) -> tuple[int, float]:
    """Returns the comments stored, and the seconds of the stage, with the crawler's start."""
    with scratch() as folder:
        source = f'[sources.site]\nurl = "{url}"\ndelay_seconds = 0\n{recipe}'
        (folder / "belowline.toml").write_text(source)
        project = Project(folder)
        with project.database() as database, prefect_server(project, database):
            cost_of(
                [sys.executable, "-c", "from flows.collect.flow import collect; collect()"], folder
            )
            with connect(database) as connection:
                stage = "SELECT rows_out, seconds FROM run_stages WHERE stage = 'collect'"
                comments, seconds = execute(connection, stage).one()
    return comments, seconds


def plain(url: str) -> tuple[int, float]:
    with scratch() as folder, Project(folder).database() as database:
        command = [sys.executable, "-m", "benchmarks.plain_spider", url, database]
        cost = cost_of(command, Path(__file__).parents[1])
        with connect(database, schema=None) as connection:
            return execute(connection, "SELECT count(*) FROM scraped").scalar_one(), cost.seconds


def main() -> None:
    texts = [row["text"] for row in read_rows(data_file(__doc__))]
    rows: list[Any] = []
    for size in (5_000, 50_000):
        with serving(site_of(texts[:size])) as url:
            results = {
                "plain Scrapy and SQLAlchemy": plain(url),
                "belowline, no selectors": ours(url, ""),
                "belowline, CSS recipe": ours(url, _RECIPE),
            }
        speeds = [comments / seconds for comments, seconds in results.values()]
        for (name, (comments, seconds)), speed in zip(results.items(), speeds, strict=True):
            rows.append((name, comments, seconds, round(speed), speed / speeds[0]))
    report("Crawling", ["crawler", "comments", "seconds", "a second", "ratio"], *rows)


if __name__ == "__main__":
    main()
