"""What a crawl remembers: progress, ids, deletions and coverage."""

import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlers.engine.frontier import Frontier, Visit
from crawlers.engine.items import ThreadItem, with_ids
from crawlers.ingest.deletions import DeletionTracker
from crawlers.ingest.page_ids import SeenComment, with_stored_ids
from crawlers.ingest.windows import VisibleComment, out_of_view
from crawlers.records.rows import Row
from crawlers.records.sources import Source
from tests.support.crawls import article, links, remarks

DAY = 86_400


def paged(title, pages):
    """A thread's pages, with two comments each."""

    def page(asked):
        number = int(asked.get("page", 1))
        onward = f'<a rel="next" href="?page={number + 1}">Next</a>' * (number < pages)
        return article(title, remarks(2 * number - 1, 2 * number), foot=onward)

    return page


def test_a_later_night_fetches_what_is_new_and_the_latest_threads(site, nights):
    def feed(*numbers):
        items = "".join(
            f"<item><link>{site.url}/{n}#c</link><guid>{g}</guid></item>" for n, g in numbers
        )
        return f'<?xml version="1.0"?><rss><channel>{items}</channel></rss>'

    def write(number, *comments):
        site.pages[f"/{number}"] = article(
            f"T{number}", remarks(*comments, day=f"{1960 + number}-01-01")
        )

    head = '<link rel="alternate" type="application/rss+xml" href="/comments">'
    for number in range(21, 61):
        write(number, 1, 2)
    site.pages |= {"/": links(*site.pages, head=head), "/comments": feed((60, "a"))}
    assert nights(site.url).rows_new == 80
    site.take_paths()

    write(21, 1, 2, 3)
    write(60, 2)
    write(61, 1)
    site.pages |= {"/": links("/61", "/60", head=head), "/comments": feed((21, "b"), (60, "a"))}
    second = nights(site.url)
    assert (second.status, second.rows_new, second.rows_changed) == ("succeeded", 2, 1)
    assert nights.deleted() == ["9001"]
    threads = {int(path[1:]) for path in site.take_paths() if path[1:].isdigit()}
    assert threads == {21, *range(51, 62)}

    write(30, 1, 2, 3)
    assert nights(site.url, recrawl=True).rows_new == 1


def test_a_quiet_thread_is_visited_ever_more_rarely(monkeypatch):
    visit = Visit("thread", "a", is_due=False, visited_at=0, comments=5, last_comment_at=1)
    visited = []
    for day in range(1, 366):
        monkeypatch.setattr(time, "time", lambda now=day * DAY: now)
        frontier = Frontier([visit])
        visit.requests = 0  # So that no share of the whole site is added to what is due.
        frontier.plan(["thread"], "thread", min_requests=0, everything=False)
        if frontier.take():
            visit.visited_at = day * DAY
            visited.append(day)
    assert visited[:7] == [1, 2, 3, 4, 6, 8, 11]
    assert len(visited) < 25


def test_caps_carry_over_even_inside_one_thread(site, nights):
    site.pages = {
        "/": links("/long", "/short"),
        "/long": paged("Long", 8),
        "/short": paged("Short", 1),
    }
    first = nights(site.url, max_pages=8)
    assert (first.status, first.is_capped, first.pages_waiting) == ("succeeded", True, 1)
    assert first.message == "It reached max_pages = 8. The next run goes on from there."
    assert nights.sql("SELECT sum(threads_partial), sum(crawls_capped) FROM public.coverage") == [
        (1, 1)
    ]
    site.take_paths()
    assert not nights(site.url, max_pages=9).is_capped
    assert "/long?page=2" not in site.take_paths()
    assert (len(nights.comments()), nights.deleted()) == (18, [])


@pytest.mark.parametrize(
    "cap", [{"max_megabytes": 1e-6}, {"max_minutes": 0.01, "delay_seconds": 0.3}]
)
def test_bytes_and_time_are_capped_too(site, nights, cap):
    site.pages = {"/long": paged("Long", 30)}
    read = nights(f"{site.url}/long", **cap)
    assert read.message.startswith(f"It reached {next(iter(cap))} = ")
    assert read.rows_new < 20


def test_a_late_failure_keeps_what_came_and_deletes_nothing(site, nights):
    site.pages = {"/long": paged("Long", 45), "/long?page=40": (500, {})}
    read = nights(f"{site.url}/long")
    assert (read.status, read.rows_new) == ("degraded", 78)
    assert read.message == f"{site.url}/long?page=40: HTTP 500"
    del site.pages["/long?page=40"]
    assert nights(f"{site.url}/long").rows_new == 12

    for failure in [(500, {}), (404, {}), "<p>Please try again later.</p>"]:
        site.pages["/long?page=44"] = failure
        nights(f"{site.url}/long")
        assert nights.deleted() == []


def test_a_redesign_or_an_error_page_is_no_deletion(site, nights):
    threads = {f"/{n}": article(f"T{n}", remarks(*range(n))) for n in (1, 2, 8, 9)}
    site.pages = {"/": links(*threads), **threads}
    nights(site.url)

    site.pages |= {"/1": article("T1", []), "/2": article("Are you a robot?", [])}
    assert nights(site.url).status == "succeeded"
    assert nights.deleted() == ["9000"]

    site.pages |= {f"/{n}": article(f"T{n}", []) for n in (2, 8, 9)}
    read = nights(site.url)
    assert read.status == "failed"
    assert read.message.startswith("Only 0 of 19 known comments are still in their threads.")
    assert nights.deleted() == ["9000"]

    site.pages |= threads
    nights(site.url)
    assert (len(nights.comments()), nights.deleted()) == (20, [])


def test_comments_without_ids_keep_theirs_and_relative_dates_stay(site, nights):
    def page(*comments):
        site.pages["/a"] = article("A", [(None, *comment) for comment in comments])
        return nights(f"{site.url}/a")

    bridge = "The bridge should have been mended years ago."
    page(
        ("Ada", "vor 3 Stunden", bridge),
        ("Bo", "vor 2 Stunden", "Agreed."),
        ("Cy", "vor 1 Stunde", "Agreed."),
    )
    ada, bo, cy = (name for name, _ in nights.comments())
    read = page(
        ("Di", "vor 5 Minuten", "Agreed."),
        ("Cy", "vor 1 Tag", "Agreed."),
        ("Ada", "vor 1 Tag (bearbeitet)", f"{bridge} Edit: decades."),
    )
    assert (read.rows_new, read.rows_changed, read.rows_unchanged) == (1, 2, 1)
    assert nights.comments("external_id, author, text")[:3] == [
        (ada, "Ada", f"{bridge} Edit: decades."),
        (bo, "Bo", "[deleted]"),
        (cy, "Cy", "Agreed."),
    ]


@given(st.permutations(range(8)), st.sets(st.integers(0, 7)), st.integers(0, 8), st.booleans())
def test_ids_survive_additions_edits_and_reordering(order, edited, stored_count, are_positions):
    def rows(numbers, edited=()):
        comments = [
            {
                "comment_id": str(position) if are_positions else None,
                "author": f"reader {n % 3}",
                "text": f"w{n} x{n} y{n} z{n}" + " and one more thing" * (n in edited),
            }
            for position, n in enumerate(numbers)
        ]
        with_ids(comments, [None] * len(comments))
        return [
            Row(external_id=c["comment_id"], author=c["author"], text=c["text"]) for c in comments
        ]

    before = with_stored_ids(rows(range(stored_count)), {}, set())
    stored = {row.external_id: SeenComment.of(row) for row in before}
    after = dict(zip(order, with_stored_ids(rows(order, edited), stored, set()), strict=True))
    assert len({row.external_id for row in after.values()}) == 8
    assert [after[n].external_id for n in range(stored_count)] == list(stored)


def test_a_thread_that_leads_to_another_keeps_its_comments_and_a_renamed_one_goes_on(site, nights):
    threads = {f"/read?sid={n}": article(f"T{n}", remarks(*range(n, n + 4))) for n in (10, 20, 30)}
    site.pages = {"/": links(*threads), **threads}
    nights(site.url)
    site.pages |= {
        "/read?sid=10": (301, {"Location": "/read?sid=20"}),
        "/read?sid=30": (301, {"Location": "/renamed"}),
        "/renamed": article("A better title", remarks(*range(30, 35))),
    }
    for _ in range(2):
        assert nights(site.url, recrawl=True).status == "succeeded"
    assert (len(nights.comments()), nights.deleted()) == (13, [])


def test_a_later_since_is_no_loss_and_a_great_loss_is_believed_on_a_recrawl(site, nights):
    old, new = remarks(*range(20), day="2020-03-01"), remarks(*range(20, 35))
    site.pages = {"/one": article("T", old + new)}
    nights(url := f"{site.url}/one")
    assert nights(url, since="2023-01-01").status == "succeeded"
    site.pages = {"/one": article("T", old + new[:3])}
    assert "--recrawl" in nights(url, since="2023-01-01").message and not nights.deleted()
    assert nights(url, recrawl=True, since="2023-01-01").status == "succeeded"
    assert len(nights.deleted()) == 12


@pytest.mark.parametrize("pinned", [[], [0]])
def test_comments_that_newer_ones_push_off_the_page_are_not_deleted(site, nights, pinned):
    def night(*numbers):
        site.pages["/a"] = article("A", remarks(*pinned, *numbers))
        assert nights(f"{site.url}/a").status == "succeeded"
        return nights.deleted()

    night(*range(1, 7))
    assert night(*range(3, 9)) == []
    assert night(*range(3, 9)) == []
    assert night(*range(20, 26)) == []
    assert night(21, 22, 24, 25, 26, 27) == ["9023"]
    assert nights.sql("SELECT sum(comments_fetched) FROM public.coverage") == [(15 + len(pinned),)]


def test_a_late_reply_leaves_the_page_with_its_parent_and_undated_comments_get_the_doubt():
    def at(hour):
        return datetime(2024, 3, 1, hour, tzinfo=UTC)

    missing = {
        "oldest": Row(created_at=at(1)),
        "late reply": Row(created_at=at(9), parent_external_id="oldest"),
        "removed reply": Row(created_at=at(9), parent_external_id="shown"),
        "its own parent": Row(created_at=at(9), parent_external_id="its own parent"),
        "undated": Row(),
    }
    assert out_of_view(missing, [VisibleComment(at(2), False)]) == {
        "oldest",
        "late reply",
        "undated",
    }


def test_a_count_loses_what_every_part_of_a_long_thread_has_skipped(nights):
    tracker = DeletionTracker(nights.connection, "site", Source(url="https://gazette.example/"))
    tracker.add(ThreadItem("long", announced=101), [], skipped=90)
    last = ThreadItem("long", announced=101, is_complete=True)
    tracker.add(last, [Row(external_id="1")], skipped=10)
    assert (tracker.announced, tracker.fetched) == (1, 1)


def test_neither_a_ban_nor_a_long_outage_loses_the_pages_that_wait(site, nights):
    def front_page():
        return (403, {}) if site.times_of(*threads) else links("/open", *threads)

    threads = {f"/{n}": article(f"T{n}", remarks(1, 2)) for n in range(8)}
    site.pages = {"/": front_page, "/open": article("Open", remarks(3, 4))}
    site.pages |= dict.fromkeys(threads, (403, {}))
    read = nights(site.url)
    assert (read.pages_waiting, "has begun to refuse the crawler" in read.message) == (8, True)

    site.pages = dict.fromkeys(site.pages, (500, {}))
    for _ in range(3):
        nights(site.url)
    site.pages = {"/": links(), **threads, "/0": (403, {})}
    read = nights(site.url)
    assert (read.status, read.rows_new, read.pages_waiting) == ("succeeded", 14, 0)


def test_threads_behind_a_listings_broken_page_come_once_it_is_mended(site, nights):
    def listing(number):
        return links(f"/{number}") + f'<a rel="next" href="/?page={number + 1}">Next</a>'

    site.pages = {f"/{n}": article(f"T{n}", remarks(1, 2)) for n in (1, 2, 3, 4)}
    site.pages |= {"/": listing(1), "/?page=2": listing(2), "/?page=3": (500, {})}
    for _ in range(3):
        nights(site.url)
    site.pages["/?page=3"] = links("/3")
    assert nights(site.url).rows_new == 2

    site.pages["/?page=3"] = links("/3", "/4")
    assert nights(site.url).rows_new == 0
    assert nights(site.url, recrawl=True).rows_new == 2


def test_a_comment_that_drops_out_of_the_top_ten_is_not_deleted(site, nights):
    for shown in (range(1, 11), [*range(1, 6), *range(7, 12)]):
        site.pages["/a"] = article("A", remarks(*shown))
        nights(f"{site.url}/a", recrawl=True)
    assert len(nights.comments()) == 11 and nights.deleted() == []
