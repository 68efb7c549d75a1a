"""Defines the recipes that users write for sites which belowline cannot read by itself."""

import re
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from crawlers.records.strict import Strict

PLACEHOLDER = re.compile(r"\{(article_(?:id|url|path)|page|offset|cursor|seen|env:\w+)\}")


def _valid_selector(selector: str) -> str:
    from cssselect import SelectorError
    from parsel import css2xpath

    try:
        css2xpath(selector)
    except SelectorError as error:
        raise ValueError(f"{selector!r} is not a CSS selector: {error}") from None
    return selector


def _valid_path(path: str) -> str:
    import jmespath

    try:
        jmespath.compile(path)
    except ValueError:
        raise ValueError(f'{path!r} is not a JMESPath. Write it like "user.name"') from None
    return path


def _web_address(url: str) -> str:
    address = urlsplit(url)
    if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
        raise ValueError("it must start with http:// or https:// and name a host")
    if "@" in address.netloc:
        raise ValueError("it must not hold a login: belowline reads public pages only")
    return url


Selector = Annotated[str, AfterValidator(_valid_selector)]
JsonPath = Annotated[str, AfterValidator(_valid_path)]
WebAddress = Annotated[str, AfterValidator(_web_address)]


class CssRecipe(Strict):
    # These apply to a listing. Without `threads`, the source's own page is the only thread.
    threads: Selector | None = None
    next_listing: Selector | None = None
    # These apply to a thread's page.
    thread_id: Selector | None = None
    thread_title: Selector = "h1"
    thread_author: Selector | None = None
    next_page: Selector | None = None
    comment: Selector
    # These apply within one comment.
    text: Selector
    comment_id: Selector | None = None
    parent_id: Selector | None = None
    author: Selector | None = None
    created_at: Selector | None = None
    title: Selector | None = None
    rating: Selector | None = None
    url: Selector | None = None


class JsonRecipe(Strict):
    # These apply to an article's page.
    article_id: Selector | None = None
    article_id_pattern: re.Pattern[str] | None = None
    # These describe the request, which is a POST if it has a body.
    api: WebAddress
    body: dict[str, Any] | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    first_page: int = 1
    # These apply to the response.
    comments: JsonPath
    total: JsonPath | None = None
    next_cursor: JsonPath | None = None
    has_next: JsonPath | None = None
    # These apply within one comment.
    text: JsonPath
    replies: JsonPath | None = None
    is_deleted: JsonPath | None = None
    thread_id: JsonPath | None = None
    comment_id: JsonPath | None = None
    parent_id: JsonPath | None = None
    author: JsonPath | None = None
    created_at: JsonPath | None = None
    title: JsonPath | None = None
    rating: JsonPath | None = None
    url: JsonPath | None = None

    @property
    def placeholders(self) -> set[str]:
        return set(PLACEHOLDER.findall(f"{self.api} {self.body} {self.headers}"))

    @model_validator(mode="after")
    def _placeholders_have_values(self) -> Self:
        sources = {
            "article_id": ("article_id", self.article_id or self.article_id_pattern),
            "cursor": ("next_cursor", self.next_cursor),
            "seen": ("comment_id", self.comment_id),
        }
        for placeholder, (key, value) in sources.items():
            if placeholder in self.placeholders and not value:
                raise ValueError(f"{{{placeholder}}} needs the key `{key}`")
        if self.next_cursor and "cursor" not in self.placeholders:
            raise ValueError("`next_cursor` needs a {cursor} in `api` or `body`")
        if PLACEHOLDER.search(urlsplit(self.api).netloc):
            raise ValueError("the host in `api` cannot be a placeholder")
        return self
