"""Crawling: what every spider shares, and the way from its child process into Postgres."""
