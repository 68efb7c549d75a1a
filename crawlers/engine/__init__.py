"""What all spiders share in a crawl's child process: the frontier, paging and middlewares."""
