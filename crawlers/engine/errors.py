"""The ways in which a request fails, and the middleware that raises them."""

import json
import re
from typing import Any

import jmespath
from scrapy import Request
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest, ResponseDataLossError
from scrapy.http import HtmlResponse, Response

from db.errors import BelowlineError

_PAGE_END = re.compile(rb"</(?:html|body)")
_CUT_OFF = "the reply was cut off"


class CapReachedError(IgnoreRequest):
    """A cap or an API's quota has ended tonight's crawl. The next one goes on from here."""


class DisallowedError(IgnoreRequest):
    """The request leaves the site, or robots.txt forbids it."""


class FetchError(BelowlineError):
    """A request has failed, or its reply cannot be used."""

    def __init__(self, url: str, cause: str, response: Response | None = None) -> None:
        super().__init__(f"{url}: {cause}")
        self.response = response
        self.status = response.status if response else None


class DeadLinkError(FetchError):
    """The page is gone, private, disallowed or off the site. Any healthy site has such links."""


class FetchErrorMiddleware:
    """Raises `FetchError` for failed downloads and HTTP errors, after retries and redirects."""

    def process_response(self, request: Request, response: Response) -> Response:
        if request.meta.get("is_robotstxt_request"):
            return response
        if response.status >= 300:
            raise http_error(request, response, is_dead_link=response.status in (404, 410))
        if _is_cut_off(response):
            raise FetchError(first_url(request), _CUT_OFF)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if not isinstance(exception, FetchError | CapReachedError):
            kind = DeadLinkError if isinstance(exception, DisallowedError) else FetchError
            raise kind(first_url(request), describe(exception)) from exception


def first_url(request: Request) -> str:
    """Returns the address that was asked for, before any redirect."""
    return str(request.meta.get("redirect_urls", [request.url])[0])


def http_error(
    request: Request, response: Response, is_dead_link: bool, explanation: object = None
) -> FetchError:
    """Returns the error for a refusal, with the API's explanation after the status."""
    cause = f"HTTP {response.status}" + (f" ({explanation})" if explanation else "")
    return (DeadLinkError if is_dead_link else FetchError)(first_url(request), cause, response)


def describe(exception: Exception) -> str:
    if isinstance(exception, ResponseDataLossError):
        return _CUT_OFF
    # Scrapy has no public class for a body that outgrows the limit as it is decompressed.
    is_bomb = hasattr(exception.__cause__, "decompressed_size")
    if is_bomb or isinstance(exception, DownloadCancelledError):
        return "the reply is larger than the limit"
    return str(exception) or type(exception).__name__


def read_json(response: Response) -> Any:
    try:
        return json.loads(response.body, strict=False)
    except (ValueError, RecursionError):
        raise FetchError(response.url, "the reply is not JSON, or is cut off", response) from None


def error_field(response: Response | None, path: str) -> Any:
    """Returns the value at this JMESPath in an API's error, or None if the error is not JSON."""
    try:
        return response and jmespath.search(path, read_json(response))
    except FetchError:
        return None


def _is_cut_off(response: Response) -> bool:
    """Where the server gives no length, only the page itself shows whether all of it came."""
    if "partial" not in response.flags or not isinstance(response, HtmlResponse):
        return False
    head, tail = response.body[:2000].lower(), response.body[-20_000:].lower()
    return b"<html" in head and not _PAGE_END.search(tail)
