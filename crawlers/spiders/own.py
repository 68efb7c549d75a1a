"""Loads a user's own Scrapy spider, and gathers the problems of its crawl."""

import logging
import pkgutil
import sys
from pathlib import Path
from typing import Any

import scrapy

from crawlers.engine.caps import CAP_STAT
from db.errors import BelowlineError


def load(import_path: str, project_folder: Path) -> type[scrapy.Spider]:
    # The folder comes last, so that a `db.py` of the user's never stands in for belowline's.
    sys.path.append(str(project_folder))
    try:
        spider = pkgutil.resolve_name(import_path)
    except Exception as error:  # It is the user's code.
        raise BelowlineError(f"{import_path} cannot be imported: {error!r}") from None
    if not (isinstance(spider, type) and issubclass(spider, scrapy.Spider)):
        raise BelowlineError(f"{import_path} is not a subclass of scrapy.Spider.")
    return spider


def sites_of(spider: type[scrapy.Spider]) -> list[str]:
    domains = getattr(spider, "allowed_domains", None) or []
    return [*getattr(spider, "start_urls", []), *(f"https://{domain}" for domain in domains)]


class ErrorLog(logging.Handler):
    """A failed crawl ends like any other, so it is judged by its log and its stats."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self._errors: list[str] = []
        logging.getLogger().addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        self._errors.append(record.getMessage().partition("\n")[0] + cause)

    def problems(self, stats: dict[str, Any]) -> list[str]:
        refusals = [
            f"{times:,} of its requests got HTTP {name[-3:]}"
            for name, times in stats.items()
            if name.startswith("httperror/response_ignored_status")
            and name[-3:] not in ("404", "410")
        ]
        cap = stats.get(CAP_STAT)
        return [*self._errors, *refusals, *([f"{cap}, and left out the rest"] if cap else [])]
