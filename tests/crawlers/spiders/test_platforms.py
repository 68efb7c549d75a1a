"""The platform spiders: against mocks that page as documented, and against recorded replies."""

import pytest

from crawlers.spiders.platforms.disqus import DisqusSpider
from crawlers.spiders.platforms.hackernews import HackerNewsSpider
from crawlers.spiders.platforms.youtube import YouTubeSpider
from db.errors import BelowlineError
from tests.support.crawls import preview

FORUM = '<html><head><meta name="generator" content="Discourse 3.2"></head><body></body></html>'
VIDEO = "https://www.youtube.com/watch?v=abcdefghijk"
TREE = "external_id, parent_external_id, author = thread_author"


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setenv("YOUTUBE_API_KEY", "tube-key")
    monkeypatch.setenv("DISQUS_API_KEY", "disqus-key")


@pytest.mark.parametrize(
    ("spider", "url", "target"),
    [
        (YouTubeSpider, VIDEO + "&list=PL1", {"video": "abcdefghijk"}),
        (YouTubeSpider, "https://youtu.be/abcdefghijk?t=4", {"video": "abcdefghijk"}),
        (YouTubeSpider, "https://m.youtube.com/shorts/abcdefghijk", {"video": "abcdefghijk"}),
        (YouTubeSpider, "https://www.youtube.com/@harbour/videos", {"forHandle": "@harbour"}),
        (YouTubeSpider, "https://www.youtube.com/channel/UC-1", {"id": "UC-1"}),
        (YouTubeSpider, "https://www.youtube.com/playlist?list=PL1", {"playlist": "PL1"}),
        (YouTubeSpider, "https://notyoutube.com/watch?v=abcdefghijk", None),
        (HackerNewsSpider, "https://news.ycombinator.com/item?id=8", {"item": "8"}),
        (HackerNewsSpider, "https://news.ycombinator.com", {"item": ""}),
        (DisqusSpider, "https://gazette.disqus.com/", {"forum": "gazette"}),
        (DisqusSpider, "https://disqus.com/home/forum/gazette/", {"forum": "gazette"}),
    ],
)
def test_an_address_shows_its_platform(spider, url, target):
    assert spider.match_url(url) == target


def test_an_address_that_holds_no_comments_gets_a_message():
    with pytest.raises(BelowlineError, match="name a video"):
        YouTubeSpider.match_url("https://www.youtube.com/results?search_query=x")


def test_discourse_reads_long_topics_and_then_only_those_that_changed(site, nights):
    def post(topic, number):
        return {
            **{"id": topic * 100 + number, "post_number": number, "username": f"user{number % 24}"},
            **{"created_at": f"20{topic:02}-01-01T10:00:00Z", "cooked": f"<p>Post {number}</p>"},
            **{"post_type": 3 if number == 5 else 1, "reply_to_post_number": number // 22 * 2},
        }

    topics = {t: [post(t, n) for n in range(1, 46 if t == 1 else 3)] for t in range(20, 0, -1)}

    def latest(asked):
        page = int(asked.get("page", 0))
        shown = [{"id": t, "posts_count": len(posts)} for t, posts in topics.items()]
        more = {"more_topics_url": "/latest?page=1"} if page < 3 else {}
        return {"topic_list": {"topics": shown[page * 5 : page * 5 + 5], **more}}

    def serve(topic, posts):
        site.pages[f"/forum/t/{topic}.json"] = lambda: {
            "title": f"Topic {topic}",
            "slug": "topic",
            "post_stream": {"posts": posts[:20], "stream": [post["id"] for post in posts]},
        }
        site.pages[f"/forum/t/{topic}/posts.json"] = lambda asked: {
            "post_stream": {"posts": [p for p in posts if str(p["id"]) in asked["post_ids[]"]]}
        }

    site.pages = {"/forum/": FORUM, "/forum/latest.json": latest}
    for topic, posts in topics.items():
        serve(topic, posts)
    read = nights(f"{site.url}/forum/")
    assert (read.rows_new, read.rows_skipped) == (19 * 2 + 44, 1)
    assert {("101", None, True), ("125", "102", True), ("145", "104", False)} < set(
        nights.comments(TREE)
    )
    site.take_paths()

    topics[1][30] = post(1, 46)
    topics[1].append(post(1, 47))
    topics = {1: topics.pop(1), **topics}
    assert nights(f"{site.url}/forum/").rows_new == 2
    assert nights.deleted() == ["131"]
    assert not {"/forum/", "/forum/latest.json?page=2", "/forum/t/2.json"} & set(site.take_paths())


def forum_post(number, post_type=1):
    return {
        **{"id": 100 + number, "post_number": number, "username": "jo", "post_type": post_type},
        **{"created_at": "2024-01-01T10:00:00Z", "cooked": f"<p>Post {number}</p>"},
    }


def test_discourse_pages_a_mega_topic_by_post_number(site, nights):
    def after(asked):
        later = [post for post in posts if post["post_number"] > int(asked["post_number"])]
        return {"post_stream": {"posts": later[:20] if asked["asc"] == "true" else []}}

    posts = [forum_post(n) for n in range(1, 100, 2)]
    stream = {"posts": posts[:20], "isMegaTopic": True, "lastId": posts[-1]["id"]}
    site.pages = {
        "/t/long/7": FORUM,
        "/t/7.json": {"title": "Long", "slug": "long", "posts_count": 50, "post_stream": stream},
        "/t/7/posts.json": after,
    }
    read = nights(f"{site.url}/t/long/7")
    assert (read.status, read.rows_new) == ("succeeded", 50)


@pytest.mark.parametrize(
    ("path", "listing"),
    [
        ("/c/boats/5", "/c/boats/5/l/latest.json"),
        ("/c/boats/5/l/top", "/c/boats/5/l/latest.json"),
        ("/tag/ferry/l/latest", "/tag/ferry.json"),
        ("/tags/c/boats/5/ferry", "/tags/c/boats/5/ferry.json"),
        ("/hot", "/latest.json"),
    ],
)
def test_discourse_lists_all_topics_whichever_view_is_named(site, path, listing):
    stream = {"posts": [forum_post(1)], "stream": [101]}
    site.pages = {
        path: FORUM,
        listing: {"topic_list": {"topics": [{"id": 7, "posts_count": 1}]}},
        "/t/7.json": {"title": "Short", "slug": "short", "post_stream": stream},
    }
    rows, problem = preview(site.url + path)
    assert ([row.external_id for row in rows], problem) == (["101"], None)
    assert site.requests[-1][2]["Accept"].startswith("application/json")


def test_hacker_news_placeholders_are_no_texts_and_jobs_are_no_trouble(site, nights):
    def night(*texts):
        comment = {"type": "comment", "parent_id": 1, "created_at": "2024-01-02T10:00:00Z"}
        children = [
            comment | {"id": n, "text": t, "children": None} for n, t in enumerate(texts, 3)
        ]
        site.pages["/items/1"] = {"id": 1, "type": "story", "author": "op", "children": children}
        return nights("https://news.ycombinator.com/", api_url=site.url)

    hits = [{"objectID": "1", "num_comments": 3}, {"objectID": "2"}]
    site.pages = {
        "/search_by_date": {"hits": [hit | {"created_at_i": 1_704_200_000} for hit in hits]},
        "/items/2": {"id": 2, "type": "job"},
    }
    read = night("Rude", "Ruder", "[delayed]")
    assert (read.status, read.rows_new, read.rows_skipped) == ("succeeded", 2, 1)
    night("[flagged]", "<p>[dead]</p>", "Considered")
    assert nights.comments() == [("3", "[deleted]"), ("4", "[deleted]"), ("5", "Considered")]


def test_hacker_news_moves_its_window_and_builds_the_tree(site, nights):
    def item(number, parent, author, text, *children):
        return {
            **{"id": number, "parent_id": parent, "author": author, "text": text},
            **{"type": "comment", "created_at": "2024-01-02T10:00:00Z", "children": children},
        }

    def search(asked):
        newest = int(asked["numericFilters"].partition("<=")[2] or 2_000_000_000)
        hits = [
            {"objectID": str(n), "num_comments": 3, "created_at_i": 1_704_200_000 - n}
            for n in range(1, 251)
        ]
        return {
            "hits": [h for h in hits if h["created_at_i"] <= newest][: int(asked["hitsPerPage"])]
        }

    reply = item(302, 301, "op", "&gt; a claim<p>It&#x27;s wrong.")
    story = item(
        250, None, "op", None, item(301, 250, "jo", "A claim", reply), item(303, 250, None, None)
    )
    site.pages = {
        "/search_by_date": search,
        "/items/250": story | {"type": "story", "title": "Show"},
    }
    read = nights("https://news.ycombinator.com/", api_url=site.url, since="2024-01-01")
    assert read.status == "succeeded"
    assert nights.comments(TREE) == [
        ("301", None, False),
        ("302", "301", True),
        ("303", None, None),
    ]
    assert nights.deleted() == ["303"]
    assert nights.sql("SELECT text FROM raw_comments WHERE external_id = '302'") == [
        ("<blockquote> a claim</blockquote><p>It&#x27;s wrong.",)
    ]


def tube_comment(name, channel="UC-reader", parent=None):
    about = {"authorDisplayName": f"@{channel}", "authorChannelId": {"value": channel}}
    about |= {"textDisplay": name, "publishedAt": "2024-01-02T10:00:00Z", "parentId": parent}
    return {"id": name, "snippet": about}


def tube_videos(asked):
    about = {"title": "Tides", "channelId": "UC-own", "channelTitle": "Harbour"}
    about["publishedAt"] = "2024-01-01T10:00:00Z"
    ids = asked["id"].split(",")
    return {
        "items": [{"id": v, "snippet": about, "statistics": {"commentCount": "4"}} for v in ids]
    }


def tube_thread(name, replies=0):
    return {"snippet": {"topLevelComment": tube_comment(name), "totalReplyCount": replies}}


def refusal(reason, status=403, message=None):
    return status, {}, {"error": {"message": message, "errors": [{"reason": reason}]}}


def test_youtube_fetches_missing_replies_and_carries_a_spent_quota_over(site, nights):
    def threads(asked):
        if asked["videoId"] != "open":
            return refusal(asked["videoId"])
        name, replies = ("b", 0) if "pageToken" in asked else ("a", 2)
        onward = {"nextPageToken": "2"} if replies else {}
        return {"items": [tube_thread(name, replies)], **onward}

    videos = ("open", "commentsDisabled", "forbidden")
    site.pages = {
        "/channels": {"items": [{"contentDetails": {"relatedPlaylists": {"uploads": "UU"}}}]},
        "/playlistItems": {"items": [{"contentDetails": {"videoId": v}} for v in videos]},
        "/videos": tube_videos,
        "/commentThreads": threads,
        "/comments": refusal("quotaExceeded"),
    }
    read = nights("https://www.youtube.com/@harbour", api_url=site.url)
    assert (read.status, read.rows_new) == ("succeeded", 1)
    assert read.message == "It used up YouTube's quota. The next run goes on from there."

    site.pages["/comments"] = {
        "items": [tube_comment("a.1", "UC-own", "a"), tube_comment("a.2", parent="a")]
    }
    assert nights("https://www.youtube.com/@harbour", api_url=site.url).message is None
    assert nights.comments(TREE) == [
        ("a", None, False),
        ("a.1", "a", True),
        ("a.2", "a", False),
        ("b", None, False),
    ]
    assert {headers["X-Goog-Api-Key"] for *_, headers in site.requests} == {"tube-key"}
    assert not any("tube-key" in path for path in site.take_paths())


def test_youtube_goes_on_past_an_empty_page_a_passing_fault_and_a_deleted_parent(site):
    answers = iter(
        [
            {"items": [tube_thread("a", replies=9)], "nextPageToken": "2"},
            refusal("processingFailure", 400),
            {"items": [], "nextPageToken": "3"},
            {"items": [tube_thread("b")]},
        ]
    )
    site.pages = {
        "/videos": tube_videos,
        "/commentThreads": lambda: next(answers),
        "/comments": refusal("commentNotFound", 404),
    }
    rows, problem = preview(VIDEO, api_url=site.url)
    assert ([row.external_id for row in rows], problem) == (["a", "b"], None)

    site.pages["/videos"] = refusal("badRequest", 400, "API key not valid.")
    assert preview(VIDEO, api_url=site.url)[1].endswith("HTTP 400 (API key not valid.)")


def test_an_api_that_repeats_a_page_and_promises_more_deletes_nothing(site, nights):
    first = {"items": [tube_thread(name) for name in "abcd"], "nextPageToken": "2"}
    site.pages = {"/videos": tube_videos}
    for second in ({"items": [tube_thread("e")]}, first | {"nextPageToken": "3"}):
        site.pages["/commentThreads"] = lambda asked, second=second: (
            second if "pageToken" in asked else first
        )
        nights(VIDEO, api_url=site.url)
    assert (len(nights.comments()), nights.deleted()) == (5, [])


def test_a_missing_key_is_named(site, monkeypatch):
    monkeypatch.delenv("YOUTUBE_API_KEY")
    assert "environment variable YOUTUBE_API_KEY" in preview(VIDEO, api_url=site.url)[1]


def disqus_post(n):
    return {
        **{"id": str(n), "parent": n - 1 if n % 2 else None, "author": {"name": f"Guest {n}"}},
        **{"createdAt": f"{2000 + n}-01-01T10:00:00", "message": f"<p>Post {n}</p>"},
        **{"isApproved": True, "isSpam": False, "isDeleted": False},
        "thread": {"id": str(n // 4), "title": "A piece", "link": "https://gazette.example/a"},
    }


def test_disqus_stops_at_what_it_knows_and_never_shows_its_key(site, nights):
    def listed(asked):
        shown = [p for p in posts if asked.get("thread") in (None, p["thread"]["id"])]
        start = int(asked.get("cursor", 0))
        cursor = {"next": str(start + 3), "hasNext": start + 3 < len(shown)}
        return {"code": 0, "cursor": cursor, "response": shown[start : start + 3]}

    def night():
        return nights("https://gazette.disqus.com", api_url=site.url)

    posts = [disqus_post(n) for n in range(11, -1, -1)]
    site.pages = {"/forums/listPosts.json": listed, "/threads/listPosts.json": listed}
    assert (night().rows_new, len(site.take_paths())) == (12, 4)
    posts = [disqus_post(12), *posts[:5], *posts[6:]]
    assert (night().rows_new, nights.deleted()) == (1, ["6"])
    assert sum(path.startswith("/forums") for path in site.take_paths()) == 1

    site.pages["/forums/listPosts.json"] = (400, {}, {"code": 5, "response": "Invalid API key"})
    assert night().message.endswith("&api_key=[key]: HTTP 400 (Invalid API key)")
    stored = "SELECT s::text FROM source_runs s UNION ALL SELECT v::text FROM crawl_visits v"
    assert "disqus-key" not in str(nights.sql(stored))


def test_disqus_finds_an_article_by_its_identifier_and_goes_on_past_an_empty_page(site, nights):
    def listed(asked):
        if asked["thread"] != "ident:piece-7":
            return 400, {}, {"code": 2, "response": "Unable to find thread"}
        is_first = "cursor" not in asked
        cursor = {"next": "1", "hasNext": is_first}
        return {"code": 0, "cursor": cursor, "response": [] if is_first else [disqus_post(1)]}

    site.pages = {
        "/moved": '<div id="disqus_thread"></div><script>this.page.identifier = "piece-7";\n'
        's.src = "https://gazette.disqus.com/embed.js"</script>',
        "/threads/listPosts.json": listed,
    }
    assert nights(f"{site.url}/moved", api_url=site.url).rows_new == 1
    site.pages["/threads/listPosts.json"] = {"code": 13, "response": "Over the hourly limit"}
    assert nights(f"{site.url}/moved", api_url=site.url).is_capped


def test_recorded_replies_of_each_platform(site, recorded):
    def paged(first, second):
        return lambda asked: recorded(f"youtube/{second if 'pageToken' in asked else first}.json")

    disqus = recorded("disqus/forums_listPosts.json")
    site.pages = {
        "/t/lumberyard/1886": FORUM,
        "/t/1886.json": recorded("discourse/topic_public_forum.json"),
        "/items/17": recorded("hackernews/algolia_item_tree.json"),
        "/forums/listPosts.json": disqus,
        "/videos": tube_videos,
        "/commentThreads": paged("commentThreads_page1", "commentThreads_page2"),
        "/comments": paged("replies_page1", "replies_page2"),
    }
    rows, problem = preview(f"{site.url}/t/lumberyard/1886")
    assert (len(rows), problem, rows[1].external_id) == (20, None, "11033")
    assert rows[1].thread_author == rows[0].author != rows[1].author

    rows, problem = preview("https://news.ycombinator.com/item?id=17", api_url=site.url)
    assert [(row.external_id, row.parent_external_id) for row in rows] == [
        ("17", "15"),
        ("1079", "17"),
        ("454426", "17"),
    ]

    rows, problem = preview("https://gazette.disqus.com", api_url=site.url)
    assert (len(rows), problem) == (len(disqus["response"]), None)
    assert (rows[0].parent_external_id, str(rows[0].created_at)) == (
        "199054391",
        "2011-05-07 04:43:30+00:00",
    )

    rows, problem = preview(VIDEO, api_url=site.url)
    pages = (recorded(f"youtube/commentThreads_page{n}.json") for n in (1, 2))
    top_level = list(dict.fromkeys(item["id"] for page in pages for item in page["items"]))
    assert ([row.external_id for row in rows if not row.parent_external_id], problem) == (
        top_level,
        None,
    )
