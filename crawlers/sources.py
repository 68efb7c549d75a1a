"""The `[sources.NAME]` tables of belowline.toml."""

import codecs
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from crawlers.columns import FIELDS

DateOrder = Literal["dmy", "mdy"]


class Strict(BaseModel):
    """Settings in which an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'{name!r} is not a time zone. Write it like "Europe/Berlin"') from None
    return name


def _valid_selector(selector: str) -> str:
    from cssselect import SelectorError
    from parsel import css2xpath

    try:
        css2xpath(selector)
    except SelectorError as error:
        raise ValueError(f"{selector!r} is not a CSS selector: {error}") from None
    return selector


TimeZone = Annotated[str, AfterValidator(_known_zone)]
Selector = Annotated[str, AfterValidator(_valid_selector)]


class CssRecipe(Strict):
    # On a listing. Without `threads`, the source's own page is the one thread.
    threads: Selector | None = None
    next_listing: Selector | None = None
    # On a thread's page.
    thread_id: Selector | None = None
    thread_title: Selector = "h1"
    thread_author: Selector | None = None
    next_page: Selector | None = None
    comment: Selector
    # Inside one comment.
    text: Selector
    comment_id: Selector | None = None
    parent_id: Selector | None = None
    author: Selector | None = None
    created_at: Selector | None = None
    title: Selector | None = None
    rating: Selector | None = None
    url: Selector | None = None


class Source(Strict):
    outlet: str | None = None
    timezone: TimeZone = "UTC"
    date_order: DateOrder | None = None
    background: bool = False
    since: date | None = None
    until: date | None = None
    moderation_labels: bool = False

    path: Path | None = None
    columns: dict[str, str] = {}
    encoding: str | None = None
    separator: str | None = Field(None, pattern=r'^[^"\r\n ]$')

    url: str | None = None
    css: CssRecipe | None = None
    delay_seconds: float = Field(1.0, ge=0, le=600)
    max_pages: int = Field(10_000, gt=0)

    def default_outlet(self, name: str) -> str:
        """Under an outlet of its own, background text never merges with a comment."""
        return f"background {name}" if self.background else self.outlet or name

    def covers(self, moment: datetime) -> bool:
        """`since` and `until` are whole days, in the source's time zone."""
        if not (self.since or self.until):
            return True
        day = moment.astimezone(ZoneInfo(self.timezone)).date()
        return (self.since or day) <= day <= (self.until or day)

    @field_validator("columns")
    @classmethod
    def _known_fields(cls, columns: dict[str, str]) -> dict[str, str]:
        for field in columns.keys() - FIELDS.keys():
            raise ValueError(f"a comment has no field {field!r}. It has: {', '.join(FIELDS)}")
        return columns

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return name and codecs.lookup(name).name
        except LookupError:
            raise ValueError(f'{name!r} is not an encoding. Write it like "cp1251"') from None

    @model_validator(mode="after")
    def _file_or_site(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("a source needs either `path` or `url`")
        if self.url is not None:
            address = urlsplit(self.url)
            if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
                raise ValueError("`url` must start with http:// or https:// and name a host")
            if self.css is None:
                raise ValueError("a site needs a `css` table, with at least `comment` and `text`")
        return self
