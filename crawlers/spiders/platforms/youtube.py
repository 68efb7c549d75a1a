"""YouTube, through its Data API: one video, a playlist or a channel."""

import re
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from crawlers.engine.budget import CapReachedError
from crawlers.engine.fetching import LICENSED, FetchError
from crawlers.engine.frontier import Lead, Visit, nightly, seconds_of
from crawlers.engine.paging import Comment, Part, Thread
from crawlers.spiders.base import Facts, Spider
from db.errors import BelowlineError

_HOST = re.compile(r"(?:(?:www|m)\.)?youtube\.com|youtu\.be")
_PATH = re.compile(
    r"/(?:channel/(?P<id>[\w-]+)|(?P<forHandle>@[^/]+)|user/(?P<forUsername>[^/]+)"
    r"|(?:(?:shorts|live|embed)/)?(?P<video>[\w-]{11}))(?:/.*)?"
)
_REASON, _GONE = "error.errors[0].reason", "it is gone"
_OVER_THE_LIMIT = ("quotaExceeded", "dailyLimitExceeded", "rateLimitExceeded")
# "forbidden" is what a video for members answers.
_SHUT = ("commentsDisabled", "videoNotFound", "forbidden")
_TRIES = 3
_WATCH = "https://www.youtube.com/watch?v={}"


class YouTube(Spider):
    name = "youtube"
    title = "YouTube"
    kinds = ("playlist", "video")
    thread_kind = "video"
    default_api = "https://www.googleapis.com/youtube/v3"
    key_variable = "YOUTUBE_API_KEY"

    @classmethod
    def facts_from_address(cls, url: str) -> Facts | None:
        address = urlsplit(url)
        if not _HOST.fullmatch(address.hostname or ""):
            return None
        query, path = parse_qs(address.query), _PATH.fullmatch(unquote(address.path))
        if path or "v" in query:
            return (
                {k: v for k, v in path.groupdict().items() if v}
                if path
                else {"video": query["v"][0]}
            )
        if "list" in query:
            return {"playlist": query["list"][0]}
        raise BelowlineError("Of YouTube, name a video, a playlist or a channel's @handle.")

    def start(self) -> list[Lead]:
        video = self.facts.get("video")
        return [nightly("video", video) if video else nightly("playlist", self.url)]

    async def playlist(self, visit: Visit, place: list[Any] | None) -> Part:
        playlist, token = place or [self.facts.get("playlist") or await self._uploads(), None]
        page = await self._call(
            "playlistItems", "contentDetails", playlistId=playlist, pageToken=token, maxResults=50
        )
        ids = ",".join(item["contentDetails"]["videoId"] for item in page["items"])
        videos = (await self._call("videos", "snippet,statistics", id=ids))["items"] if ids else []
        leads = [
            Lead("video", video["id"], count, seconds_of(video["snippet"]["publishedAt"]))
            for video in videos
            if (count := _comment_count(video))
        ]
        token = page.get("nextPageToken")
        # A playlist grows at its end, and a channel at its start.
        return Part(
            leads=leads,
            more=[[playlist, token]] * bool(token),
            goes_on="playlist" in self.facts or not leads,
        )

    async def video(self, visit: Visit, place: list[Any] | None) -> Part:
        """A place is the comment whose replies are wanted, if any, and a page's token."""
        thread = Thread({"thread_id": visit.address}, []) if place else await self._about(visit)
        parent, token = place or [None, None]
        query = {"pageToken": token, "maxResults": 100, "textFormat": "plainText"}
        more: list[list[Any]] = []
        if parent:
            try:
                page = await self._call("comments", "snippet", parentId=parent, **query)
            except FetchError as error:
                if error.said(_REASON) != "commentNotFound":
                    raise
                return Part(is_exhaustive=False)  # It was deleted since it was listed.
            items = page["items"]
        else:
            page = await self._call(
                "commentThreads", "snippet,replies", videoId=visit.address, **query
            )
            items, more = _with_replies(page["items"])
        if token := page.get("nextPageToken"):
            more.append([parent, token])
        thread.comments.extend(_comment(item, visit) for item in items)
        return Part([thread], more=more, goes_on=not items, is_more_promised=True)

    def is_harmless(self, visit: Visit, error: FetchError) -> bool:
        return visit.depth > 0 and (error.cause == _GONE or error.said(_REASON) in _SHUT)

    async def _about(self, visit: Visit) -> Thread:
        url = _WATCH.format(visit.address)
        videos = (await self._call("videos", "snippet,statistics", id=visit.address))["items"]
        if not videos:
            raise FetchError(url, _GONE)
        about, count = videos[0]["snippet"], _comment_count(videos[0])
        visit.notes["channel"] = about["channelId"]
        fields = {
            "thread_id": visit.address,
            "thread_title": about["title"],
            "thread_author": about["channelTitle"],
            "thread_url": url,
        }
        return Thread(fields, [], int(count) if count else None)

    async def _uploads(self) -> str:
        channels = (await self._call("channels", "contentDetails", **self.facts)).get("items")
        if not channels:
            raise BelowlineError(f"YouTube knows no channel {self.url}.")
        return str(channels[0]["contentDetails"]["relatedPlaylists"]["uploads"])

    async def _call(self, resource: str, part: str, tries: int = _TRIES, **query: Any) -> Any:
        url, headers = f"{self.api}/{resource}", {"X-Goog-Api-Key": self.key}
        try:
            return await self.fetch.json(url, {"part": part, **query}, headers, meta=LICENSED)
        except FetchError as error:
            reason = error.said(_REASON)
            if reason in _OVER_THE_LIMIT:
                raise CapReachedError("It used up YouTube's quota") from None
            # A passing fault, but it comes as HTTP 400, which Scrapy does not retry.
            if reason == "processingFailure" and tries > 1:
                return await self._call(resource, part, tries - 1, **query)
            raise error.explained(error.said("error.message") or reason) from None


def _comment_count(video: dict[str, Any]) -> str | None:
    """None where comments are switched off."""
    count: str | None = video.get("statistics", {}).get("commentCount")
    return count


def _with_replies(threads: list[Any]) -> tuple[list[Any], list[list[Any]]]:
    """The comments, and the places of the replies that were too many to be included."""
    items, more = [], []
    for thread in threads:
        top, replies = thread["snippet"]["topLevelComment"], thread.get("replies", {})
        items.append(top)
        if len(replies.get("comments", [])) >= thread["snippet"]["totalReplyCount"]:
            items += replies.get("comments", [])
        else:
            more.append([top["id"], None])
    return items, more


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
