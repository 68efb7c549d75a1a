"""Which spider reads an address."""

from importlib import import_module

from crawlers.engine.fetching import Fetcher
from crawlers.records.sources import Source
from crawlers.spiders.base import Facts, Spider
from crawlers.spiders.css import Css
from crawlers.spiders.html import Html
from crawlers.spiders.json_api import JsonApi
from crawlers.spiders.platforms import PLATFORMS
from db.errors import BelowlineError


def _spider_of(platform: str) -> type[Spider]:
    members = vars(import_module(f"crawlers.spiders.platforms.{platform}")).values()
    spiders = (one for one in members if isinstance(one, type) and issubclass(one, Spider))
    return next(spider for spider in spiders if getattr(spider, "name", None) == platform)


# In the order in which they are asked. The last takes any page.
_DETECTED: list[type[Spider]] = [*map(_spider_of, PLATFORMS), Html]
_BY_RECIPE: list[type[Spider]] = [Css, JsonApi]
SPIDERS = {spider.name: spider for spider in _DETECTED + _BY_RECIPE}


async def detect(source: Source, fetch: Fetcher) -> tuple[type[Spider], Facts]:
    assert source.url
    if source.css or source.json_recipe:
        return Css if source.css else JsonApi, {}
    candidates = [SPIDERS[source.platform]] if source.platform else _DETECTED
    for spider in candidates:
        if (facts := spider.facts_from_address(source.url)) is not None:
            return spider, facts
    response = await fetch.ahead(source.url)
    for spider in candidates:
        if (facts := await spider.facts_from_page(response, fetch)) is not None:
            return spider, facts
    if variable := candidates[0].key_variable:
        fetch.secret(variable)  # A missing key is the likelier cause.
    if source.api_url:
        return candidates[0], {}
    raise BelowlineError(
        f"{source.url} does not look like {candidates[0].title}. "
        "Leave `platform` out, or name the API's address in `api_url`."
    )
