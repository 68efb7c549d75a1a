"""Defines what `read_page` returns."""

from typing import NamedTuple


class PageComment(NamedTuple):
    # This is the body alone, as HTML inside one <div>.
    text: str
    # This is the page's own id, never a position.
    comment_id: str | None = None
    # This is an index into `Page.comments`.
    parent: int | None = None
    author: str | None = None
    # This is ISO 8601, or the wording of a relative date. `DateReader` reads either.
    created_at: str | None = None
    # This is the wording of a date that could not be read without guessing.
    date_text: str | None = None
    url: str | None = None
    title: str | None = None
    rating: str | None = None
    is_thread_author: bool = False


class Page(NamedTuple):
    comments: list[PageComment]
    title: str | None
    author: str | None
    published_at: str | None
    canonical: str | None
    # The page says that the whole thread has this many comments.
    announced: int | None
    # These are other pages of the same thread or listing.
    other_pages: list[str]
    # Each link that may be followed has its address and its text.
    links: list[tuple[str, str]]
    feeds: list[str]
    # This names the system that loads the comments, if the HTML has none.
    script_system: str | None
