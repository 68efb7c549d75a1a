"""Finding a site's threads with no recipe."""

import gzip

from crawlers.html.discovery.listings import read_listing
from tests.support.crawls import article, links, preview, remarks

SITEMAP = '<?xml version="1.0"?><{0} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{1}</{0}>'


def by_thread(rows):
    found = {}
    for row in rows:
        found.setdefault(row.thread_external_id.removeprefix("127.0.0.1"), []).append(
            row.external_id
        )
    return found


def test_threads_are_found_through_sitemaps_feeds_and_links_and_each_is_read_once(site):
    canonical = f'<link rel="canonical" href="{site.url}/linked">'
    pages = SITEMAP.format("urlset", f"<url><loc>{site.url}/mapped</loc></url>")
    site.pages = {
        "/robots.txt": f"Sitemap: {site.url}/index.xml",
        "/index.xml": SITEMAP.format("sitemapindex", "<sitemap><loc>/a.gz</loc></sitemap>"),
        "/a.gz": (200, {"Content-Type": "application/gzip"}, gzip.compress(pages.encode())),
        "/atom": '<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom">'
        '<entry><link href="/fed?utm_source=feed"/></entry></feed>',
        "/": links(
            "/linked", "/?page=2", "/login", "/photo.jpg", "/calendar/1",
            head='<link rel="alternate" type="application/atom+xml" href="/atom">',
        ),
        "/?page=2": links("/older", "/linked/amp", "/linked?page=2"),
        "/linked": article("Linked", remarks(1, 2), foot='<a rel="next" href="?page=2">2</a>'),
        "/linked?page=2": article("Linked", remarks(2, 3), foot='<a href="?page=1">1</a>'),
        "/linked/amp": article("Linked", remarks(3), canonical),
        "/mapped": article("Mapped", remarks(1, 4)),
        "/fed": article("Fed", remarks(5, 6)),
        "/older": article("Older", remarks(7, 8)),
        **{f"/calendar/{n}": links(f"/calendar/{n + 1}") for n in range(1, 50)},
    }  # fmt: skip
    rows, problem = preview(site.url)
    assert problem is None
    assert by_thread(rows) == {
        "/linked": ["9001", "9002", "9003"],
        "/mapped": ["9001", "9004"],
        "/fed": ["9005", "9006"],
        "/older": ["9007", "9008"],
    }
    paths = site.take_paths()
    assert sorted(paths) == sorted(set(paths))
    assert not {"/login", "/photo.jpg", "/calendar/5"} & set(paths)


def test_an_article_is_one_thread_and_a_section_keeps_to_itself(site):
    site.pages = {
        "/sport/": links("/2024/final", "/sport/archive", "/"),
        "/sport/archive": links("/sport/derby", "/2024/budget"),
        "/": links("/2024/budget"),
        "/2024/final": article("Final", remarks(1, 2), foot='<a href="/2024/budget">Next</a>'),
        "/sport/derby": article("Derby", remarks(3, 4)),
        "/2024/budget": article("Budget", remarks(5, 6)),
    }
    assert by_thread(preview(f"{site.url}/sport/")[0]).keys() == {"/2024/final", "/sport/derby"}
    assert by_thread(preview(f"{site.url}/2024/final")[0]) == {"/2024/final": ["9001", "9002"]}


def test_comments_that_load_by_script_are_named_with_the_way_out(site, monkeypatch):
    monkeypatch.delenv("DISQUS_API_KEY", raising=False)
    embed = (
        '<div id="disqus_thread"></div><script src="https://gazette.disqus.com/embed.js"></script>'
    )
    site.pages = {"/": links("/a"), "/a": article("A", [], foot=embed)}
    assert preview(site.url) == (
        [],
        "Its comments load by script (Disqus), and are not in the page. Put a Disqus key in "
        "DISQUS_API_KEY and add https://gazette.disqus.com, or load a Disqus export.",
    )


def test_a_wordpress_whose_api_is_shut_is_read_from_its_html(site):
    api = {"Link": f'<{site.url}/wp-json/>; rel="https://api.w.org/"'}
    site.pages = {
        "/": (200, api, links("/a")),
        "/wp-json/wp/v2/comments": (401, {}),
        "/a": article("A", remarks(1, 2)),
    }
    assert by_thread(preview(site.url)[0]) == {"/a": ["9001", "9002"]}


def test_xml_entities_in_a_sitemap_are_not_expanded(tmp_path):
    (tmp_path / "secret").write_text("leaked")
    laughs = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    for entity in ("&file;", "&e9;"):
        body = (
            f'<!DOCTYPE urlset [<!ENTITY e0 "ha">{laughs}'
            f'<!ENTITY file SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
            f"<urlset><url><loc>/a</loc></url><url><loc>/b{entity}</loc></url></urlset>"
        )
        urls = [entry.url for entry in read_listing(body.encode(), "https://a.example/")]
        assert urls[0] == "https://a.example/a"
        assert urls[1:] in ([], ["https://a.example/b"])
