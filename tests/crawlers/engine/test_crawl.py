import gzip
import itertools
import ssl
import time
from datetime import UTC, datetime, timedelta
from email.utils import formatdate
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from twisted.internet.defer import succeed

from crawlers.engine.offsite import PublicAddressResolver, is_on_site
from crawlers.ingest.crawl_process import Crawl
from crawlers.records.sources import Source
from tests.support.crawls import article, links, preview, remarks
from tests.support.web import Site

CSS = {
    "threads": "a.thread",
    "next_page": "a.next",
    "comment": ".c",
    "text": "p",
    "comment_id": "::attr(id)",
}


def listing(*paths):
    return "".join(f'<a class="thread" href="{path}">t</a>' for path in paths)


def thread(*ids, next_page=None):
    more = f'<a class="next" href="{next_page}">more</a>' if next_page else ""
    return (
        "<h1>Title</h1>"
        + "".join(f'<div class="c" id="{i}"><p>text {i}</p></div>' for i in ids)
        + more
    )


def run(url, css=CSS, **options):
    return preview(f"{url}/", css=css, **options)


def ids(comments):
    return sorted(comment.external_id for comment in comments)


def test_listings_pages_and_nested_replies(site):
    site.pages = {
        "/": listing("/a?utm_source=x", "/a#comments") + '<a class="older" href="/older">o</a>',
        "/older": listing("/b", "/dead"),
        "/a": '<h1> One\n title </h1><div class="c" id="1"><p>top</p>'
        '<div class="c" id="2"><b>Jo</b><p>a <i>reply</i></p></div></div><a class="next" '
        'href="/a2">n</a>',
        "/a2": thread(3),
        "/b": thread(1),
    }
    comments, problem = run(site.url, CSS | {"next_listing": "a.older::attr(href)", "author": "b"})
    fields = (
        "thread_external_id",
        "thread_title",
        "external_id",
        "parent_external_id",
        "author",
        "text",
    )
    assert problem is None
    assert sorted(tuple(getattr(comment, field) for field in fields) for comment in comments) == [
        ("127.0.0.1/a", "One title", "1", None, None, "<div><p>top</p></div>"),
        ("127.0.0.1/a", "One title", "2", "1", "Jo", "<div><p>a <i>reply</i></p></div>"),
        ("127.0.0.1/a", "One title", "3", None, None, "<div><p>text 3</p></div>"),
        ("127.0.0.1/b", "Title", "1", None, None, "<div><p>text 1</p></div>"),
    ]
    assert site.requests[0][2]["User-Agent"].startswith("belowline/")


def test_paging_that_loops_under_new_addresses_stops(site):
    tokens = itertools.count()
    site.pages = {
        "/": listing("/a"),
        "/a": lambda: thread(1, 2, next_page=f"/a?token={next(tokens)}"),
    }
    comments, problem = run(site.url)
    assert (ids(comments), problem) == (["1", "2"], None)


def test_a_failed_page_is_reported_and_spares_the_others(site):
    site.pages = {"/": listing("/a", "/b"), "/a": (500, {}), "/b": thread(1)}
    comments, problem = run(site.url)
    assert (ids(comments), problem) == (["1"], f"{site.url}/a: HTTP 500")


def test_oversized_and_cut_off_replies_and_compression_bombs_are_reported(site):
    bomb = gzip.compress(b" " * 300_000_000, 1)
    broken = {
        "/big": ("x" * 21_000_000, "the reply is larger than the limit"),
        "/bomb": ((200, {"Content-Encoding": "gzip"}, bomb), "the reply is larger than the limit"),
        "/short": ((200, {"Content-Length": "9000"}, thread(2)), "the reply was cut off"),
        "/no-length": ("<html><body>" + thread(3), "the reply was cut off"),
    }
    site.pages = {"/": listing("/a", *broken), "/a": thread(1)}
    site.pages |= {path: page for path, (page, _) in broken.items()}
    *messages, last = Crawl(Source(url=site.url, css=CSS, delay_seconds=0), Path(), "crawl")
    threads = [thread for message in messages for thread in getattr(message, "threads", [])]
    assert [c["comment_id"] for thread in threads for c in thread.comments] == ["1"]
    assert set(last.problems) == {
        f"{site.url}{path}: {cause}" for path, (_, cause) in broken.items()
    }


def test_robots_rules_and_crawl_delay_are_obeyed(site):
    site.pages = {
        "/robots.txt": "User-agent: *\nDisallow: /private\nCrawl-delay: 0.5",
        "/": listing("/a", "/private", "/b"),
        "/a": thread(1),
        "/b": thread(2),
    }
    comments, problem = run(site.url)
    assert (ids(comments), problem, site.times_of("/private")) == (["1", "2"], None, [])
    assert all(b - a > 0.4 for a, b in itertools.pairwise(site.times_of("/", "/a", "/b")))


def test_an_unreadable_robots_txt_allows_nothing(site):
    site.pages = {"/robots.txt": (503, {}), "/": listing()}
    assert "robots.txt could not be read (HTTP 503)" in run(site.url)[1]
    assert site.times_of("/") == []


def test_retry_after_is_obeyed_in_seconds_and_as_a_date(site):
    def answer():
        soon = formatdate(time.time() + 2, usegmt=True)
        answers = [(429, {"Retry-After": "1"}), (503, {"Retry-After": soon}), thread(1)]
        return answers[len(site.times_of("/a")) - 1]

    site.pages = {"/": listing("/a"), "/a": answer}
    comments, problem = run(site.url)
    assert (ids(comments), problem) == (["1"], None)
    assert [b - a > 0.95 for a, b in itertools.pairwise(site.times_of("/a"))] == [True, True]


def test_a_very_long_pause_ends_the_crawl(site):
    site.pages = {"/": (429, {"Retry-After": "86400"})}
    assert "asks for a pause of 86,400 s" in run(site.url)[1]


def test_a_page_cannot_lead_to_a_file_or_another_server(site, tmp_path):
    (tmp_path / "secret.html").write_text(thread("secret"))
    with Site() as other:
        other.pages = {"/": thread("other")}
        retried = iter([(500, {}), (302, {"Location": f"{other.url}/"})])
        file = (tmp_path / "secret.html").as_uri()
        site.pages = {
            "/": listing(file, f"{other.url}/", "/retried", "/to-file", "/a"),
            "/retried": lambda: next(retried),
            "/to-file": (302, {"Location": file}),
            "/a": thread(1),
        }
        assert ids(run(site.url)[0]) == ["1"]
        assert other.requests == []


def test_what_counts_as_the_same_site():
    start = "https://www.news.example/"
    assert is_on_site("http://blog.news.example/a", start)
    for url in (
        "https://fakenews.example/",
        "https://news.example:8080/",
        "ftp://news.example/",
        "http://[x",
    ):
        assert not is_on_site(url, start)


def test_only_a_named_host_may_have_a_private_address(monkeypatch):
    base = PublicAddressResolver.__base__
    monkeypatch.setattr(base, "getHostByName", lambda *_: succeed("127.0.0.1"))
    resolver = object.__new__(PublicAddressResolver)
    resolver.named_hosts = {"news.example"}
    answers = []
    for host in ("news.example", "inside.news.example"):
        resolver.getHostByName(host).addCallbacks(
            answers.append, lambda f: answers.append(f.getErrorMessage())
        )
    assert answers[0] == "127.0.0.1"
    assert "has a private address" in answers[1]


def test_a_host_name_that_the_user_gave_is_crawled(site):
    site.pages = {"/": listing("/a"), "/a": thread(1)}
    assert ids(run(f"http://localhost:{site.server_port}")[0]) == ["1"]


@pytest.fixture
def self_signed(tmp_path):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=localhost")
    now = datetime.now(UTC)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
    pem = serialization.Encoding.PEM
    (tmp_path / "site.pem").write_bytes(
        certificate.sign(key, hashes.SHA256()).public_bytes(pem)
        + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "site.pem")
    return context


def test_certificates_are_verified(self_signed):
    site = Site()
    site.socket = self_signed.wrap_socket(site.socket, server_side=True)
    with site:
        assert "certificate" in run(f"https://localhost:{site.server_port}")[1]
        assert site.requests == []


def test_detection_repeats_no_request_and_the_delay_holds_across_it(site):
    start = gzip.compress(links("/a").encode())
    headers = {"Content-Encoding": "gzip", "Set-Cookie": "visitor=1"}
    site.pages = {
        "/": (302, {"Location": "/home"}),
        "/home": (200, headers, start),
        "/a": article("A", remarks(1, 2)),
    }
    comments, problem = preview(site.url, delay_seconds=0.2)
    assert (ids(comments), problem) == (["9001", "9002"], None)
    assert all(
        b - a > 0.15 for a, b in itertools.pairwise(moment for _, moment, _ in site.requests)
    )
    assert site.requests[-1][2]["Cookie"] == "visitor=1"
    assert sorted(site.take_paths()) == ["/", "/a", "/home", "/robots.txt", "/sitemap.xml"]
