"""Scrapy's settings for a crawl.

The child process adds these for each source:

- BELOWLINE_SOURCE: the source's table in belowline.toml.
- BELOWLINE_SITES: addresses on the sites that the crawl may reach.
- BELOWLINE_KEYS: the API keys in use, which no redirect may pass on.
- BELOWLINE_PREFETCHED: the responses that platform detection has downloaded, by URL.
- BELOWLINE_SEND: the function that sends a message to the parent process.
"""

from importlib.metadata import version

from scrapy.settings import default_settings

# These hold for every spider, whatever its `custom_settings` say.
SETTINGS = {
    "USER_AGENT": f"belowline/{version('belowline')} (collects reader comments for research)",
    "ROBOTSTXT_OBEY": True,
    "ROBOTSTXT_USER_AGENT": "belowline",
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "DOWNLOAD_MAXSIZE": 20_000_000,
    "DOWNLOAD_TIMEOUT": 60,
    "DOWNLOAD_HANDLERS": dict.fromkeys(["file", "ftp", "s3", "data"]),
    "TWISTED_DNS_RESOLVER": "crawlers.engine.offsite.PublicAddressResolver",
    "CONCURRENT_REQUESTS": 4,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 4,
    "LOG_LEVEL": "CRITICAL",
}

# Every spider gets these components beside its own.
COMPONENTS: dict[str, dict[str, int | None]] = {
    "DOWNLOADER_MIDDLEWARES": {
        # Scrapy's own lets a retried request be redirected anywhere.
        "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None,
        "crawlers.engine.offsite.OffsiteMiddleware": 50,
        "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
        "crawlers.engine.politeness.RobotsMiddleware": 100,
        # These see a response before RetryMiddleware, at 550, can replace it.
        "crawlers.engine.caps.CapsMiddleware": 555,
        "crawlers.engine.prefetch.PrefetchedMiddleware": 557,
        "crawlers.engine.politeness.DelayMiddleware": 560,
    },
    "ITEM_PIPELINES": {"crawlers.engine.pipeline.ParentPipeline": 10_000},
}

# With these, any request that fails raises `FetchError`. A user's own spider goes without them.
FETCH_SETTINGS = {
    "DOWNLOADER_MIDDLEWARES": {"crawlers.engine.errors.FetchErrorMiddleware": 10},
    "DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS": True,
    "REFERER_ENABLED": False,  # An API's address may hold a key.
}

# These put a `CommentSpider` on the frontier.
FRONTIER_SETTINGS = {
    "SCHEDULER": "crawlers.engine.scheduler.FrontierScheduler",
    # The frontier keeps track of depth, and a request that is dropped would leave its visit open.
    "SPIDER_MIDDLEWARES": dict.fromkeys(default_settings.SPIDER_MIDDLEWARES_BASE)
    | {"crawlers.engine.scheduler.FrontierMiddleware": 1100},
    # `max_open_visits` bounds the responses in memory.
    "RESPONSE_MAX_ACTIVE_SIZE": 0,
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
}
