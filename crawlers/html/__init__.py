"""Finds a site's threads, and the comments on a page."""
