import json
import re
from pathlib import Path

import pytest

from crawlers.html.extraction import PageComment, read_page, without_paging

PAGES = Path(__file__).parent / "pages"
URL = "https://crier.example/bike-lanes/"
PEOPLE = [
    ("Ann Lee", "3 May 2024, 10:15", "Paint alone will not keep the lorries away from anyone."),
    ("bo_77", "4 May 2024, 11:20", "The shops said the same about the market square."),
    ("Cy", "5 May 2024, 12:25", "Where are the delivery vans supposed to stop?"),
]
NAMES, _, TEXTS = map(list, zip(*PEOPLE, strict=True))


def saved(name, url):
    return read_page((PAGES / f"{name}.html").read_text(encoding="utf-8"), url)


def page_of(block, people=PEOPLE, around="<h2>Comments</h2><div>{}</div>", lang="en"):
    blocks = "".join(
        block.format(name=name, date=date, text=text, n=7 * place + 300)
        for place, (name, date, text) in enumerate(people)
    )
    article = "<h1>Bike lanes</h1><p>The council wants to paint a lane on the high street.</p>"
    return f'<html lang="{lang}"><body>{article}{around.format(blocks)}</body></html>'


def plain(comment):
    return " ".join(re.sub("<[^>]*>", " ", comment.text).split())


def test_a_blog_s_comments():
    url = f"{URL}comment-page-2/"
    assert saved("blog", url).comments == [
        PageComment(
            "<div><p>Paint is <em>not</em> protection.</p>"
            '<p>See <a href="https://crier.example/study">the study</a>.</p></div>',
            "41",
            author="Ann Lee",
            created_at="2024-06-01T12:00:00+02:00",
            url=f"{url}#comment-41",
        ),
        PageComment(
            "<div><blockquote>Paint is not protection.</blockquote>"
            "<p>Kerbs cost 3 &lt; 4 times more.</p></div>",
            "57",
            parent=0,
            author="Vera Holt",
            created_at="2024-06-01T13:00:00+02:00",
            url=f"{url}#comment-57",
            is_thread_author=True,
        ),
        PageComment(
            "<div><p>+1</p></div>",
            "63",
            author="Bo",
            created_at="2024-06-02T08:30:00+02:00",
            url=f"{url}#comment-63",
        ),
    ]


def test_a_blog_s_facts_and_links():
    page = saved("blog", f"{URL}comment-page-2/")
    assert page[1:5] == ("Bike lanes", "Vera Holt", "2024-06-01T09:00:00+02:00", URL)
    # One of the twelve is a pingback.
    assert page.announced == 11
    assert page.other_pages == [f"{URL}comment-page-1/", f"{URL}comment-page-3/"]
    assert page.feeds == ["https://crier.example/feed/"]
    assert ("https://crier.example/", "Home") in page.links
    assert not [link for link in page.links if re.search("study|login|replytocom", link[0])]


def test_a_forum_whose_posts_are_two_table_rows():
    page = saved("forum", "https://garten.example/showthread.php?t=7")
    assert [(c.comment_id, c.author, c.created_at, c.is_thread_author) for c in page.comments] == [
        ("9001", "Gisela", "2019-05-02T10:15", True),
        ("9014", "Horst", "2019-05-02T11:40", False),
        ("9020", "Gisela", "Gestern, 18:05", True),
    ]
    first, second, third = page.comments
    assert first.text == "<div>Die Blätter rollen sich ein.<br>Was kann ich tun?</div>"
    assert re.match(r"<div><blockquote>.*Was kann ich tun.*</blockquote>Nur von", second.text)
    assert plain(third) == "Danke, das hat wirklich geholfen."
    assert (page.title, page.author) == ("Tomaten werden braun", "Gisela")
    assert page.other_pages == ["https://garten.example/showthread.php?t=7&page=2"]


def test_reviews_and_the_owner_s_response():
    review, response, other = saved("reviews", "https://hotels.example/seeblick").comments
    assert review == PageComment(
        "<div>The bar below our room was open until three.</div>",
        "r-7f3a",
        author="Maria P.",
        created_at="2019-02-05",
        title="Noisy at night",
        rating="2",
    )
    assert plain(response) == "We are sorry, and have since moved the bar to the garden."
    assert (response.parent, response.is_thread_author) == (0, True)
    assert (other.title, other.rating, other.parent) == ("Lovely view", "5", None)


LAYOUTS = {
    "named": '<div class="comment"><span class="author">{name}</span> <span>{date}</span>'
    "<p>{text}</p></div>",
    "hashed": '<div class="x9f"><div class="q1z"><b>{name}</b><i class="k">{date}</i></div>'
    '<div class="m3v">{text}</div><div class="w"><a href="#">Reply</a></div></div>',
    "signed below": "<div><p>{text}</p><p>Posted by {name} | {date}</p></div>",
    "definition list": '<dt id="c{n}">{name} said...</dt><dd><p>{text}</p></dd><dd>{date}</dd>',
    "flat": "<h4>{name} wrote on {date}:</h4><p>{text}</p><hr>",
    "loose text": "<li><cite>{name}</cite> <small>{date}</small><br>{text}</li>",
    "table": "<table><tr><td><b>{name}</b><br>{date}</td><td>{text}</td></tr></table>",
    "rdfa": '<div typeof="schema:Comment"><span property="schema:author">{name}</span>'
    '<span>{date}</span><div property="schema:text">{text}</div></div>',
    "signature line": '<div class="answer"><div class="post-body">{text}</div>'
    '<div class="signature">answered <span>{date}</span> <a class="author">{name}</a></div></div>',
    "linked subject": '<div><h5><a href="/m/{n}">Re: Bike lanes</a></h5><a class="user">{name}</a>'
    "<span>{date}</span><p>{text}</p></div>",
    "custom elements": "<x-post><x-head><a href='/u/{n}'>{name}</a> · {date}</x-head>"
    "<x-say>{text}</x-say></x-post>",
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("count", [2, 3])
def test_layouts(layout, count):
    comments = read_page(page_of(LAYOUTS[layout], PEOPLE[:count]), URL).comments
    assert [(c.author, plain(c)) for c in comments] == list(zip(NAMES, TEXTS, strict=True))[:count]
    assert comments[1].created_at == "2024-05-04T11:20"


@pytest.mark.parametrize("layout", ["named", "hashed", "loose text", "rdfa"])
def test_a_lone_comment(layout):
    comments = read_page(page_of(LAYOUTS[layout], PEOPLE[:1]), URL).comments
    assert [(c.author, plain(c)) for c in comments] == [(NAMES[0], TEXTS[0])]


def test_comments_without_dates():
    html = page_of("<div><strong>{name}</strong> writes:<p>{text}</p></div>")
    assert [(c.author, plain(c)) for c in read_page(html, URL).comments] == [
        (name, text) for name, _, text in PEOPLE
    ]


def test_structure_alone_is_enough():
    block = '<div class="a1"><div class="b2"><b>{name}</b> {date}</div><p>{text}</p></div>'
    comments = read_page(page_of(block, around="<div>{}</div>"), URL).comments
    assert [plain(comment) for comment in comments] == TEXTS


def test_a_forum_s_opening_post_may_have_its_own_markup():
    opening = (
        '<section><div class="head"><a class="username" href="/u/di">Di</a> 2 May 2024</div>'
        '<div class="question-body">Is the new lane going to be any use?</div></section>'
    )
    html = page_of(LAYOUTS["named"], around=opening + "<div><div>{}</div></div>")
    comments = read_page(html, "https://forum.example/threads/lanes.7/").comments
    assert [(c.author, c.parent) for c in comments] == [(name, None) for name in ["Di", *NAMES]]


@pytest.mark.parametrize(
    ("attributes", "link"),
    [
        ('class="comment depth-2"', ""),
        ('class="comment" data-parent-id="300"', ""),
        ('class="comment" style="margin-left: 30px"', ""),
        ('class="comment"', '<a href="#c300">in reply to Ann Lee</a>'),
        ('class="comment"', '<a itemprop="parentItem" href="#c300"></a>'),
    ],
)
def test_parents_in_a_flat_list(attributes, link):
    block = '<div id="c{n}" class="comment"><b>{name}</b> <i>{date}</i><p>{text}</p></div>'
    html = page_of(block).replace('"c307" class="comment">', f'"c307" {attributes}>{link}')
    assert [comment.parent for comment in read_page(html, URL).comments] == [None, 0, None]


@pytest.mark.parametrize(
    "ids", [("reply-1", "reply-2", "reply-3"), ("ember31", "ember57", "ember90")]
)
def test_positions_and_generated_ids_are_no_ids(ids):
    html = page_of(LAYOUTS["named"])
    for each in ids:
        html = html.replace('<div class="comment"', f'<div id="{each}" class="comment"', 1)
    assert [comment.comment_id for comment in read_page(html, URL).comments] == [None] * 3


def dates_of(dates, lang="en", order=None):
    people = [(name, date, text) for (name, _, text), date in zip(PEOPLE, dates, strict=False)]
    comments = read_page(page_of(LAYOUTS["named"], people, lang=lang), URL, order).comments
    return comments[0].created_at, comments[0].date_text


@pytest.mark.parametrize(
    ("written", "created_at"),
    [
        ("Thu Feb 13, 2020 6:07 pm", "2020-02-13T18:07"),
        ("Mar 5 Juil 2018 11:20", "2018-07-05T11:20"),
        ("le 7 août 2020 à 15h39", "2020-08-07T15:39"),
        ("26 de abril de 2022 a las 17:40", "2022-04-26T17:40"),
        ("31.10.2023, 19.18 Uhr", "2023-10-31T19:18"),
        ("Wed 17-Jun-20 09:31:14", "2020-06-17T09:31:14"),
        ("10:15 am on March 3rd, 2021", "2021-03-03T10:15"),
        ("2020年8月6日 12:30", "2020-08-06T12:30"),
        ("Yesterday at 3:15 PM", "Yesterday at 3:15 PM"),
        ("Monday at 9:05 AM", "Monday at 9:05 AM"),
        ("1 month ago (edited)", "1 month ago"),
        ("#4 — vor 8 Stunden", "vor 8 Stunden"),
        ('<abbr data-time="1596717015">a while back</abbr>', "2020-08-06T12:30:15+00:00"),
        ("<time>3h</time>", "3h ago"),
    ],
)
def test_dates(written, created_at):
    assert dates_of([written, written]) == (created_at, None)


def test_what_is_uncertain_in_a_date_is_not_guessed():
    assert dates_of(["Jun 23rd at 7:02 pm"] * 2) == (None, "Jun 23rd at 7:02 pm")
    assert dates_of(["02/05/2019", "03/05/2019"]) == (None, "02/05/2019")


@pytest.mark.parametrize(
    ("other", "lang", "order", "day"),
    [
        ("03/05/2019", "en-US", None, "2019-02-05"),
        ("03/05/2019", "fr", None, "2019-05-02"),
        ("15/05/2019", "en-US", None, "2019-05-02"),
        ("05/15/2019", "de", None, "2019-02-05"),
        ("03/05/2019", "en-US", "dmy", "2019-05-02"),
    ],
)
def test_day_and_month_order(other, lang, order, day):
    assert dates_of(["02/05/2019", other], lang, order) == (day, None)


LISTINGS = {
    "excerpts": '<article><h2><a href="/story-{n}/">Lanes</a></h2><p>By <span class="author">{name}'
    '</span> on {date}</p><p>{text}</p><a class="comments-link" href="/story-{n}/#comments">'
    "3 comments</a></article>",
    "full posts": '<div class="post type-post"><h2>Story {n}</h2><span class="author">{name}</span>'
    " {date}<p>{text}</p><p>{text}</p></div>",
    "untitled posts": '<div class="post"><p>{text}</p><p>Posted by <b class="author">{name}</b> at '
    '<a href="/story-{n}/">{date}</a></p></div>',
    "cards": '<a href="/story-{n}/"><div><b class="author">{name}</b> {date}'
    "<p>{text}</p></div></a>",
    "read more": '<div><b class="author">{name}</b> {date}<p>{text} <a href="/story-{n}/">Read more'
    "</a></p></div>",
    "forum index": '<table><tr class="thread"><td><a href="/threads/{n}/">'
    "Board number {n} of ours</a>"
    '<div>{text}</div></td><td>by <a href="/members/{n}">{name}</a><br>{date}</td></tr></table>',
    "thread list": '<li class="topic"><a href="/threads/{n}/">Help</a> <a class="username" '
    'href="/members/{n}">{name}</a> <span>12 replies</span> <time>{date}</time></li>',
    "recent comments": '<li class="comment"><span class="comment-author">{name}</span> on <a '
    'href="/story-{n}/#comment-{n}">Lanes</a> <time>{date}</time><p>{text}</p></li>',
}


@pytest.mark.parametrize("listing", LISTINGS)
@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("url", ["https://crier.example/tag/town/", "https://forum.example/"])
def test_listings_have_no_comments(listing, count, url):
    html = page_of(LISTINGS[listing], PEOPLE[:count], around="<div>{}</div>")
    assert read_page(html, url).comments == []


def test_comments_that_are_only_in_json_ld():
    reply = {"@type": "Comment", "text": "1 < 2", "author": "Bo"}
    comment = {
        "@id": f"{URL}#comment-9",
        "text": "Good.\nVery good.",
        "author": {"name": "Ann"},
        "dateCreated": "2024-05-03T10:15:00Z",
        "comment": [reply],
    }
    article = {"@type": "NewsArticle", "headline": "Lanes", "commentCount": 5, "comment": comment}
    script = f'<script type="application/ld+json">{json.dumps({"@graph": [article]})}</script>'
    page = read_page(script, URL)
    assert [each[:5] for each in page.comments] == [
        ("<div>Good.<br>Very good.</div>", "9", None, "Ann", "2024-05-03T10:15:00+00:00"),
        ("<div>1 &lt; 2</div>", None, 0, "Bo", None),
    ]
    assert (page.title, page.announced) == ("Lanes", 5)


@pytest.mark.parametrize(
    ("markup", "system"),
    [
        ('<div id="disqus_thread"></div>', "Disqus"),
        ("<script>Coral.createStreamEmbed({})</script>", "Coral"),
        ('<script data-isso="/isso/" src="/embed.js"></script>', "Isso"),
        ('<div class="fb-comments"></div>', "Facebook"),
        ('<script src="https://giscus.app/client.js"></script>', "giscus"),
        ('<div id="comments" data-url="/api/comments/7"></div>', "a script"),
        ('<div id="comments"><p>No comments yet.</p></div>', None),
        ("<p>We moved away from disqus_thread last year.</p>", None),
    ],
)
def test_comments_that_load_by_script(markup, system):
    assert read_page(f"<h1>Lanes</h1>{markup}", URL).script_system == system


@pytest.mark.parametrize(
    ("paged", "first"),
    [
        ("/a/comment-page-2/#comments", "/a/"),
        ("/page/2/", "/"),
        ("/page/2", "/"),
        ("/threads/a.7/page-2", "/threads/a.7"),
        ("/a-page2.html", "/a.html"),
        ("/?p=123&cpage=2", "/?p=123"),
        ("/viewtopic.php?t=7&start=20", "/viewtopic.php?t=7"),
        ("/index.php?topic=7.20", "/index.php?topic=7.0"),
        ("/?page_id=2", "/?page_id=2"),
        ("/2024/06/", "/2024/06/"),
        ("/homepage-2/", "/homepage-2/"),
    ],
)
def test_without_paging(paged, first):
    assert without_paging(f"https://a.example{paged}") == f"https://a.example{first}"


@pytest.mark.parametrize(
    ("here", "links", "others"),
    [
        ("/", {"/page/2/": "Older", "/story-2/": "2 cats"}, ["/page/2/"]),
        ("/a/page/2/", {"/a/": "1", "/a/page/3/": "3", "/b/page/2/": "2"}, ["/a/", "/a/page/3/"]),
        ("/?p=5", {"/?p=5&cpage=1#comments": "Older", "/?p=6": "Next"}, ["/?p=5&cpage=1"]),
        (
            "/thread-84.html",
            {"/thread-84-2.html": "2", "/thread-85.html": "85"},
            ["/thread-84-2.html"],
        ),
        ("/2024/06/", {"/2024/06/12/": "12"}, []),
        ("/a/?cpage=2", {"/a/": "Lanes", "/a/?cpage=2#comment-5": "5"}, []),
    ],
)
def test_other_pages(here, links, others):
    html = " ".join(f'<p><a href="{href}">{text}</a></p>' for href, text in links.items())
    page = read_page(html, f"https://a.example{here}")
    assert page.other_pages == [f"https://a.example{path}" for path in others]
