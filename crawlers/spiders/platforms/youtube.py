"""YouTube, through its Data API: one video, a playlist or a channel."""

import re
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from crawlers.spiders.base import Facts, Spider
from crawlers.web.agenda import Lead, Visit, nightly, seconds_of
from crawlers.web.budget import CapReachedError
from crawlers.web.fetching import LICENSED, FetchError
from crawlers.web.paging import Comment, Part, Thread
from db.errors import BelowlineError

_HOST = re.compile(r"(?:(?:www|m)\.)?youtube\.com|youtu\.be")
_PATH = re.compile(
    r"/(?:channel/(?P<id>[\w-]+)|(?P<forHandle>@[^/]+)|user/(?P<forUsername>[^/]+)"
    r"|(?:(?:shorts|live|embed)/)?(?P<video>[\w-]{11}))(?:/.*)?"
)
_REASON = re.compile(rb'"reason":\s*"(\w+)"')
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
            if (count := video["statistics"].get("commentCount"))  # Missing where they are off.
        ]
        token = page.get("nextPageToken")
        # A playlist grows at its end, and a channel at its start.
        return Part(
            leads=leads,
            more=[[playlist, token]] * bool(token),
            goes_on="playlist" in self.facts or not leads,
        )

    async def video(self, visit: Visit, place: list[Any] | None) -> Part:
        fields, announced = {"thread_id": visit.address}, None
        if place is None:
            videos = (await self._call("videos", "snippet,statistics", id=visit.address))["items"]
            if not videos:
                raise FetchError(_WATCH.format(visit.address), "it is gone")
            about, announced = videos[0]["snippet"], videos[0]["statistics"].get("commentCount")
            visit.notes["channel"] = about["channelId"]
            fields |= {
                "thread_title": about["title"],
                "thread_author": about["channelTitle"],
                "thread_url": _WATCH.format(visit.address),
            }
        parent, token = place or [None, None]
        query = {"pageToken": token, "maxResults": 100, "textFormat": "plainText"}
        more = []
        if parent:
            page = await self._call("comments", "snippet", parentId=parent, **query)
            items = page["items"]
        else:
            page = await self._call(
                "commentThreads", "snippet,replies", videoId=visit.address, **query
            )
            items = []
            for thread in page["items"]:
                top, replies = thread["snippet"]["topLevelComment"], thread.get("replies", {})
                is_complete = (
                    len(replies.get("comments", [])) >= thread["snippet"]["totalReplyCount"]
                )
                items += [top, *(replies.get("comments", []) if is_complete else [])]
                more += [] if is_complete else [[top["id"], None]]
        more += [[parent, page["nextPageToken"]]] if "nextPageToken" in page else []
        comments = [_comment(item, visit) for item in items]
        return Part([Thread(fields, comments, announced and int(announced))], more=more)

    def is_harmless(self, visit: Visit, error: FetchError) -> bool:
        is_shut = error.cause in ("it is gone", "commentsDisabled", "videoNotFound")
        return is_shut and visit.depth > 0

    async def _uploads(self) -> str:
        channels = (await self._call("channels", "contentDetails", **self.facts)).get("items")
        if not channels:
            raise BelowlineError(f"YouTube knows no channel {self.url}.")
        return str(channels[0]["contentDetails"]["relatedPlaylists"]["uploads"])

    async def _call(self, resource: str, part: str, **query: Any) -> Any:
        try:
            url = f"{self.api}/{resource}"
            return await self.fetch.json(
                url, {"part": part, **query}, headers={"X-Goog-Api-Key": self.key}, meta=LICENSED
            )
        except FetchError as error:
            if not (reason := _REASON.search(error.body)):
                raise
            if reason[1] in (b"quotaExceeded", b"rateLimitExceeded"):
                raise CapReachedError("It used up YouTube's quota") from None
            raise FetchError(f"YouTube's {resource}", reason[1].decode()) from None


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
