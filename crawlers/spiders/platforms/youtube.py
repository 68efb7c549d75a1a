"""Reads one YouTube video, a playlist or a channel through the Data API."""

import re
from collections.abc import AsyncIterator, Iterator
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from scrapy import Request
from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.http import Response

from crawlers.engine.component import CrawlerComponent
from crawlers.engine.errors import (
    CapReachedError,
    DeadLinkError,
    error_field,
    http_error,
    read_json,
)
from crawlers.engine.frontier import Link, Visit, timestamp_of
from crawlers.engine.items import Comment, ThreadItem
from crawlers.engine.spider import CommentSpider, Output, Target, api_request
from db.errors import BelowlineError

_HOST = re.compile(r"(?:(?:www|m)\.)?youtube\.com|youtu\.be")
_PATH = re.compile(
    r"/(?:channel/(?P<id>[\w-]+)|(?P<forHandle>@[^/]+)|user/(?P<forUsername>[^/]+)"
    r"|(?:(?:shorts|live|embed)/)?(?P<video>[\w-]{11}))(?:/.*)?"
)
_OVER_THE_LIMIT = ("quotaExceeded", "dailyLimitExceeded", "rateLimitExceeded")
# A video for members answers "forbidden".
_OUT_OF_REACH = ("commentsDisabled", "videoNotFound", "commentNotFound", "forbidden")
_WATCH = "https://www.youtube.com/watch?v={}"


class YouTubeErrorMiddleware(CrawlerComponent):
    def process_response(self, request: Request, response: Response) -> Request | Response:
        if response.status < 300:
            return response
        reason = error_field(response, "error.errors[0].reason")
        if reason in _OVER_THE_LIMIT:
            raise CapReachedError("It used up YouTube's quota")
        # This fault passes, but it comes as HTTP 400, which Scrapy does not retry.
        if reason == "processingFailure":
            assert self.crawler.spider
            if retry := get_retry_request(request, spider=self.crawler.spider, reason=reason):
                return retry
        explanation = error_field(response, "error.message") or reason
        raise http_error(request, response, reason in _OUT_OF_REACH, explanation)


class YouTubeSpider(CommentSpider):
    name = "youtube"
    title = "YouTube"
    kinds = ("playlist", "video")
    thread_kind = "video"
    default_api = "https://www.googleapis.com/youtube/v3"
    key_variable = "YOUTUBE_API_KEY"
    custom_settings = {"DOWNLOADER_MIDDLEWARES": {YouTubeErrorMiddleware: 540}}  # noqa: RUF012

    @classmethod
    def match_url(cls, url: str) -> Target | None:
        address = urlsplit(url)
        if not _HOST.fullmatch(address.hostname or ""):
            return None
        if path := _PATH.fullmatch(unquote(address.path)):
            return {name: value for name, value in path.groupdict().items() if value}
        query = parse_qs(address.query)
        for name, parameter in (("video", "v"), ("playlist", "list")):
            if parameter in query:
                return {name: query[parameter][0]}
        raise BelowlineError("Of YouTube, name a video, a playlist or a channel's @handle.")

    async def start(self) -> AsyncIterator[Request]:
        video = self.target.get("video")
        yield self.follow(Link("video", video) if video else Link("playlist", self.url))

    def request_playlist(self, url: str, page: list[Any] | None) -> Request:
        """A page is the playlist's id and a page token."""
        playlist, token = page or [self.target.get("playlist"), None]
        if playlist is None:
            return self._call("channels", "contentDetails", self.target, self.parse_channel)
        query = {"playlistId": playlist, "pageToken": token, "maxResults": 50}
        request = self._call("playlistItems", "contentDetails", query, self.parse_playlist_items)
        return request.replace(cb_kwargs={"playlist": playlist})

    def parse_channel(self, response: Response) -> Iterator[Output]:
        if not (channels := read_json(response).get("items")):
            raise BelowlineError(f"YouTube knows no channel {self.url}.")
        uploads = channels[0]["contentDetails"]["relatedPlaylists"]["uploads"]
        yield self.request_playlist(self.url, [uploads, None])

    async def parse_playlist_items(
        self, response: Response, playlist: str
    ) -> AsyncIterator[Output]:
        page = read_json(response)
        ids = ",".join(item["contentDetails"]["videoId"] for item in page["items"])
        videos = read_json(await self._videos(ids))["items"] if ids else []
        counts = [(video, count) for video in videos if (count := _comment_count(video))]
        for video, count in counts:
            published_at = timestamp_of(video["snippet"]["publishedAt"])
            yield self.follow(Link("video", video["id"], count, published_at))
        if token := page.get("nextPageToken"):
            # A playlist grows at its end, and a channel at its start.
            dont_filter = "playlist" in self.target or not counts
            yield self.next_page(response, [playlist, token], dont_filter)

    def request_video(self, video_id: str, page: list[Any] | None) -> Request:
        """A page is the comment whose replies are wanted, if any, and a page token."""
        if page is None:
            return self._videos(video_id, self.parse_video)
        parent, token = page
        query = {"pageToken": token, "maxResults": 100, "textFormat": "plainText"}
        if parent is None:
            query["videoId"] = video_id
            return self._call("commentThreads", "snippet,replies", query, self.parse_comments)
        request = self._call(
            "comments", "snippet", query | {"parentId": parent}, self.parse_replies
        )
        # The comment may have been deleted since it was listed.
        return request.replace(errback=self.skip_dead_page)

    def parse_video(self, response: Response) -> Iterator[Output]:
        visit = response.meta["visit"]
        url = _WATCH.format(visit.address)
        if not (videos := read_json(response)["items"]):
            raise DeadLinkError(url, "it is gone")
        about, count = videos[0]["snippet"], _comment_count(videos[0])
        visit.notes["channel"] = about["channelId"]
        announced = int(count) if count else None
        yield ThreadItem(visit.address, [], about["title"], about["channelTitle"], url, announced)
        yield self.request_video(visit.address, [None, None])

    def parse_comments(self, response: Response) -> Iterator[Output]:
        page, items = read_json(response), []
        for thread in page["items"]:
            top = thread["snippet"]["topLevelComment"]
            replies = thread.get("replies", {}).get("comments", [])
            if len(replies) >= thread["snippet"]["totalReplyCount"]:
                items += [top, *replies]
            else:
                items.append(top)
                yield self.next_page(response, [top["id"], None])
        yield _thread(response.meta["visit"], items)
        if token := page.get("nextPageToken"):
            yield self.next_page(response, [None, token], dont_filter=not items)

    def parse_replies(self, response: Response) -> Iterator[Output]:
        page, parent = read_json(response), response.meta["page"][0]
        yield _thread(response.meta["visit"], page["items"])
        if token := page.get("nextPageToken"):
            yield self.next_page(response, [parent, token], dont_filter=not page["items"])

    def _videos(self, ids: str, callback: Any = None) -> Request:
        return self._call("videos", "snippet,statistics", {"id": ids}, callback)

    def _call(self, resource: str, part: str, query: dict[str, Any], callback: Any) -> Request:
        return api_request(
            f"{self.api}/{resource}",
            {"part": part, **query},
            callback=callback,
            headers={"X-Goog-Api-Key": self.keys[self.key_variable]},
            meta={"dont_obey_robotstxt": True},  # It is for crawlers, not for holders of a key.
        )


def _comment_count(video: dict[str, Any]) -> str | None:
    """Returns None where comments are switched off."""
    count: str | None = video.get("statistics", {}).get("commentCount")
    return count


def _thread(video: Visit, items: list[dict[str, Any]]) -> ThreadItem:
    return ThreadItem(video.address, [_comment(item, video) for item in items])


def _comment(item: dict[str, Any], video: Visit) -> Comment:
    about = item["snippet"]
    return {
        "comment_id": item["id"],
        "parent_id": about.get("parentId"),
        "author": about["authorDisplayName"],
        "created_at": about["publishedAt"],
        "text": about["textDisplay"],
        "url": f"{_WATCH.format(video.address)}&lc={item['id']}",
        "is_thread_author": about.get("authorChannelId", {}).get("value") == video.notes["channel"],
    }
