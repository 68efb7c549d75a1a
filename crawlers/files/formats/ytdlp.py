"""Reads the info.json that yt-dlp writes with --write-comments."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from crawlers.files.documents import json_values
from crawlers.files.opening import READ_ERRORS, DataFile
from crawlers.records.rows import Record, Unreadable
from crawlers.records.sources import Source
from db.errors import BelowlineError

SUFFIXES = (".json",)
_MARKER = re.compile(r'"(?:formats|comments)"\s*:\s*\[')
_OWN_KEY = re.compile(r'"(?:format_id|extractor|webpage_url|author_is_uploader)"\s*:')
_VIDEO_KEYS = ("id", "title", "webpage_url", "uploader", "uploader_id", "channel")
_UNIT = re.compile(r"minute|hour|day|week|month|year")


def recognise(file: DataFile, source: Source) -> str | None:
    head = file.head_text
    is_named_so = file.name.lower().removesuffix(file.compression).endswith(".info.json")
    is_info = head.startswith("{") and (
        is_named_so or (_MARKER.search(head) and _OWN_KEY.search(head))
    )
    return "yt-dlp's info.json" if is_info else None


def read(file: DataFile, source: Source) -> Iterator[Record]:
    threads = _threads(file, source)
    comments = (
        found
        for found in json_values(file, source)
        if found.is_item and found.path == ("comments",)
    )
    for position, (document, _, comment, _) in enumerate(comments, 1):
        if isinstance(comment, dict):
            yield position, threads.get(document, {}) | _comment(comment)
        else:
            yield position, Unreadable("the item is no JSON object")


def _threads(file: DataFile, source: Source) -> dict[int, dict[str, Any]]:
    """Reads the videos in a first pass, since some of their fields come after the comments."""
    videos: dict[int, dict[str, Any]] = defaultdict(dict)
    with suppress(*READ_ERRORS, BelowlineError):  # The second pass reports the error.
        for document, path, value, _ in json_values(file, source):
            if len(path) == 1 and path[0] in _VIDEO_KEYS:
                videos[document][path[0]] = value
            elif isinstance(value, dict) and value.get("author_is_uploader"):
                videos[document]["name_in_comments"] = value.get("author")
    return {
        document: {
            "thread_id": video.get("id"),
            "thread_title": video.get("title"),
            "thread_url": video.get("webpage_url"),
            "thread_author": _uploader(video),
        }
        for document, video in videos.items()
    }


def _uploader(video: dict[str, Any]) -> Any:
    """Prefers the uploader's handle, by which comments name their authors."""
    handle = video.get("uploader_id") if str(video.get("uploader_id")).startswith("@") else None
    return video.get("name_in_comments") or handle or video.get("uploader") or video.get("channel")


def _comment(comment: dict[str, Any]) -> dict[str, Any]:
    # The timestamp is worked out from words such as "6 months ago".
    unit = _UNIT.search(str(comment.get("_time_text") or comment.get("time_text")))
    return {
        "comment_id": comment.get("id"),
        "parent_id": None if comment.get("parent") == "root" else comment.get("parent"),
        "author": comment.get("author") or comment.get("author_id"),
        "is_thread_author": comment.get("author_is_uploader"),
        "created_at": comment.get("timestamp"),
        "date_precision": unit and unit[0],
        "text": comment.get("text") or comment.get("html"),
        **{key: comment.get(key) for key in ("like_count", "is_pinned", "is_favorited")},
    }
