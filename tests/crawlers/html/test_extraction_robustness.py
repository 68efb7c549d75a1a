import gc
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.extraction import extract, load, score
from crawlers.html.extraction import read_page, without_paging
from crawlers.html.extraction.date_text import find_date
from crawlers.records.dates import DateReader

URL = "https://forum.example/threads/lanes/"
SHARED = Path(__file__).parents[4] / "shared"
OPEN_COMMENT = (
    '<div class="comment" id="comment-{0}"><b class="author">Reader {0}</b> <time>3 May 2024</time>'
    '<p>Opinion number {0} on the matter.</p><a href="#comment-{0}">Reply</a>'
)
PIECES = [
    *(OPEN_COMMENT.format(number) for number in range(20, 24)),
    *(
        "</div>",
        "<div>",
        "<li>",
        "<table><tr><td>",
        "<tr>",
        "<blockquote>",
        "</p>",
        "<nav>",
        "<svg>",
    ),
    *(
        "<h2>3 comments</h2>",
        "<h1>",
        "<a href='http://['>",
        "<a href='?page=2'>2</a>",
        "<a href=#>",
    ),
    *(
        "<script type='application/ld+json'>",
        '{"@type":"Comment","text":1}',
        "</script>",
        "<input>",
    ),
    *(
        "02/05/2019",
        "31 February 2020",
        "vor 3 Stunden",
        "today 25:61",
        "&lt;script&gt;",
        "\ud800\0",
    ),
]


def needs_no_order():
    pytest.fail("the date should not depend on the order of day and month")


read_date = DateReader("UTC", needs_no_order).read


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=40).map("".join))
def test_any_markup_gives_well_formed_comments(html):
    page = read_page(html, URL)
    assert page == read_page(html, URL)
    ids = [comment.comment_id for comment in page.comments if comment.comment_id]
    assert len(ids) == len(set(ids))
    for place, comment in enumerate(page.comments):
        assert comment.text.startswith("<div>")
        assert comment.text.count("<div>") == comment.text.count("</div>")
        assert "<script" not in comment.text
        assert comment.parent is None or comment.parent < place
        assert comment.created_at is None or read_date(comment.created_at)
    assert all(address.startswith("http") for address, _ in page.links)
    assert gc.isenabled()


@given(st.lists(st.integers(10_000, 99_999), min_size=1, max_size=12, unique=True))
def test_ids_do_not_depend_on_order_or_company(numbers):
    html = "".join(f"{OPEN_COMMENT.format(number)}</div>" for number in numbers)
    found = [(c.comment_id, c.author) for c in read_page(html, URL).comments]
    assert found == [(str(number), f"Reader {number}") for number in numbers]


DATE_WORDS = "3 12 31 2020 99 May août / . - : 10:15 25:00 pm ago vor Tagen hours today Monday at"


@given(st.lists(st.sampled_from([*DATE_WORDS.split(), " ", " "]), max_size=9).map("".join))
def test_every_date_that_is_found_can_be_read(line):
    found = find_date(line)
    reading = found and found.read("dmy")
    assert not reading or read_date(reading)


@given(st.lists(st.sampled_from(["/page/2", "/a", "?", "&", "page=2", "p=1", "#x", "/", "["])))
def test_removing_paging_twice_changes_nothing(pieces):
    first = without_paging(f"https://a.example/{''.join(pieces)}")
    assert without_paging(first) == first


def steps(html):
    """Lines of Python that it takes, which unlike seconds do not depend on the machine."""
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        read_page(html, URL)
    finally:
        sys.settrace(previous)
    return count


HOSTILE = {
    "many comments": lambda n: "".join(f"{OPEN_COMMENT.format(i)}</div>" for i in range(n)),
    "nested comments": lambda n: "".join(map(OPEN_COMMENT.format, range(n))),
    "dates side by side": lambda n: "<div>" + "<p>3 May 2024 <b class='user'>Ann</b></p>" * n,
    "a class each": lambda n: "".join(
        f"<div class='comment x{i // 2}y'><b>Ann</b> 3 May 2024<p>Text</p></div><p>and</p>"
        for i in range(n)
    ),
    "nested quotes": lambda n: OPEN_COMMENT.format(7) + "<blockquote><div>so it goes on " * n,
    "nested headings": lambda n: "<h2><a href='/a'><div>3 May 2024" * (n // 3),
}


@pytest.mark.parametrize("shape", HOSTILE)
def test_work_grows_in_step_with_the_page(shape):
    assert steps(HOSTILE[shape](400)) < 5.5 * steps(HOSTILE[shape](100))


def test_ten_thousand_comments_in_twenty_megabytes():
    padding = f"<p>{'and so on ' * 200}</p></div>"
    html = "".join(OPEN_COMMENT.format(number) + padding for number in range(10_000, 20_000))
    assert len(html) > 20_000_000
    comments = read_page(html, URL).comments
    assert [comment.comment_id for comment in comments] == list(map(str, range(10_000, 20_000)))


def test_what_precedes_absurd_nesting_is_still_read():
    html = HOSTILE["many comments"](3) + "<div>" * 200_000 + "</b>" * 200_000
    assert len(read_page(html, URL).comments) == 3


@pytest.fixture
def shared():
    if not (SHARED / "pages").is_dir():
        pytest.skip("the saved pages in ../shared are not here")
    return SHARED


def test_a_real_wordpress_page(shared):
    html = (shared / "api/wordpress/local_post_page.html").read_text(encoding="utf-8")
    page = read_page(html, "http://127.0.0.1:8471/2024/06/bike-lanes/")
    assert (len(page.comments), page.announced, page.title) == (130, 130, "Bike lanes")
    assert [(c.comment_id, c.parent, c.is_thread_author) for c in page.comments[:3]] == [
        ("2", None, False),
        ("3", 0, True),
        ("4", None, False),
    ]


def test_quality_on_the_development_sites(shared):
    result = score(extract([page for page in load(shared / "pages") if not page.is_held_out]))
    assert result.text_f1 > 0.97
    assert min(result.right_count, result.right_author, result.dated) > 0.9
    assert result.left_empty > 0.97
