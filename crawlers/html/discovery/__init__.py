"""Finds the threads of a site that has no API, through sitemaps, feeds and links."""
