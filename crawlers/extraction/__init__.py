"""Comments from any HTML page, with no selectors. See docs/extraction.md."""

from crawlers.extraction.page import read_page
from crawlers.extraction.paging import without_paging
from crawlers.extraction.results import Page, PageComment

__all__ = ["Page", "PageComment", "read_page", "without_paging"]
