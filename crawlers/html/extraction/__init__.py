"""Finds the comments in any HTML page, with no selectors. See docs/extraction.md."""

from crawlers.html.extraction.page import read_page
from crawlers.html.extraction.results import Page, PageComment
from crawlers.html.extraction.urls import without_paging
from crawlers.html.extraction.widgets import UNKNOWN_SYSTEM

__all__ = ["UNKNOWN_SYSTEM", "Page", "PageComment", "read_page", "without_paging"]
