"""Runs crawls without Prefect: as `preview` does, and into Postgres night after night."""

from html import escape
from pathlib import Path

from analysis.text.placeholders import is_placeholder
from crawlers.ingest.site_loader import SiteLoader
from crawlers.ingest.site_reader import read_site
from crawlers.records.rows import Row
from crawlers.records.sources import Source
from db.connection import execute
from db.errors import BelowlineError
from db.queries import runs, sources
from db.secret import Pseudonyms


def preview(url, folder=Path(), **settings):
    """Returns the rows, and what went wrong."""
    source = Source.model_validate({"url": url, "delay_seconds": 0} | settings)
    rows = []
    try:
        for _, row in read_site("site", source, folder, lambda name: name or None):
            rows += [row] if isinstance(row, Row) else []
    except BelowlineError as error:
        return rows, str(error)
    return rows, None


class Nights:
    def __init__(self, connection, folder):
        self.connection, self.folder = connection, folder

    def __call__(self, url, recrawl=False, **settings):
        """Runs one night, and returns its row of `source_runs`."""
        source = Source.model_validate({"url": url, "delay_seconds": 0} | settings)
        run_id = runs.begin(self.connection, "collect", None)
        read_id = sources.begin(self.connection, run_id, "site", "site", False, is_crawl=True)
        pseudonyms = Pseudonyms("key", True)
        loader = SiteLoader(self.connection, read_id, "site", source, pseudonyms, is_placeholder)
        with loader.start(self.folder, recrawl) as crawl:
            for message in crawl:
                loader.take(message)
        return sources.get(self.connection, read_id)

    def sql(self, query):
        return [tuple(row) for row in execute(self.connection, query)]

    def comments(self, columns="external_id, text"):
        """Returns the latest version of each, in the order in which they first came."""
        latest = "SELECT DISTINCT ON (comment_id) * FROM raw_comments ORDER BY comment_id, id DESC"
        plain = "regexp_replace(text, '<[^>]*>', '', 'g') AS text"
        return self.sql(
            f"SELECT {columns.replace('text', plain)} FROM ({latest}) AS c ORDER BY comment_id"
        )

    def deleted(self):
        return sorted(name for name, text in self.comments() if text == "[deleted]")


def article(title, comments, head="", foot=""):
    """Builds a news site's page. A comment is its id or None, its author, date and text."""
    items = "".join(
        f'<li class="comment"{f" id={name}" if name else ""}><b class="author">{author}</b> '
        f'<span class="date">{date}</span>'
        f'<div class="comment-text"><p>{escape(text)}</p></div></li>'
        for name, author, date, text in comments
    )
    return (
        f"<html><head><title>{title}</title>{head}</head><body><article><h1>{title}</h1>"
        f'<p>What the paper has to say.</p></article><section id="comments"><ol>{items}</ol>'
        f"{foot}</section></body></html>"
    )


def remarks(*numbers, day="2024-03-01"):
    return [
        (
            f"comment-{9000 + n}",
            f"Reader {n}",
            f"{day} 10:{n % 60:02}",
            f"Remark {n} on the ferry times.",
        )
        for n in numbers
    ]


def links(*paths, head=""):
    anchors = "".join(f'<li><a href="{path}">Read on</a></li>' for path in paths)
    return f"<html><head>{head}</head><body><ul>{anchors}</ul></body></html>"
