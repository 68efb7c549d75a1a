"""Crawling: the spider, its manners, and the child process that it runs in."""
