"""Which spider reads an address."""

from crawlers.sources import Source
from crawlers.spiders.base import Facts, Spider
from crawlers.spiders.css import Css
from crawlers.spiders.discourse import Discourse
from crawlers.spiders.disqus import Disqus
from crawlers.spiders.hackernews import HackerNews
from crawlers.spiders.html import Html
from crawlers.spiders.json_api import JsonApi
from crawlers.spiders.wordpress import WordPress
from crawlers.spiders.youtube import YouTube
from crawlers.web.fetching import Fetcher
from db.errors import BelowlineError

# In the order in which they are asked. The last takes any page.
_PLATFORMS = [HackerNews, YouTube, Discourse, Disqus, WordPress, Html]
SPIDERS = {spider.name: spider for spider in (*_PLATFORMS, Css, JsonApi)}


async def detect(source: Source, fetch: Fetcher) -> tuple[type[Spider], Facts]:
    assert source.url
    if source.css or source.json_recipe:
        return Css if source.css else JsonApi, {}
    candidates = [SPIDERS[source.platform]] if source.platform else _PLATFORMS
    for spider in candidates:
        if (facts := spider.facts_from_address(source.url)) is not None:
            return spider, facts
    response = await fetch.ahead(source.url)
    for spider in candidates:
        if (facts := await spider.facts_from_page(response, fetch)) is not None:
            return spider, facts
    if source.platform == "disqus":
        fetch.secret(Disqus.key_variable)
    if source.api_url:
        return candidates[0], {}
    raise BelowlineError(
        f"{source.url} does not look like {candidates[0].title}. "
        "Leave `platform` out, or name the API's address in `api_url`."
    )
