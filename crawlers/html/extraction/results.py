"""What is read from a page."""

from typing import NamedTuple


class PageComment(NamedTuple):
    # The body alone, as HTML inside one <div>.
    text: str
    # The page's own id, never a position.
    comment_id: str | None = None
    # An index into `Page.comments`.
    parent: int | None = None
    author: str | None = None
    # ISO 8601, or the wording of a relative date. `DateReader` reads either.
    created_at: str | None = None
    # The wording of a date that could not be read without guessing.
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
    # How many comments the page says that the whole thread has.
    announced: int | None
    # Other pages of the same thread or listing.
    other_pages: list[str]
    # Address and anchor text of each link that may be followed.
    links: list[tuple[str, str]]
    feeds: list[str]
    # What loads the comments, if the HTML has none.
    script_system: str | None
