"""The Scrapy components that all spiders share. They run in a crawl's child process.

`settings` lists them, and `spider` says what a platform's spider has to provide.
"""
