"""Comments from any HTML page, with no selectors. See docs/extraction.md."""

from crawlers.html.extraction.page import read_page
from crawlers.html.extraction.paging import without_paging
from crawlers.html.extraction.results import Page, PageComment

__all__ = ["Page", "PageComment", "read_page", "without_paging"]
