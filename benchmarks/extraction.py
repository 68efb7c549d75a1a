"""Compares comment extraction with trafilatura, on saved pages whose comments are known.

The folder has gold.jsonl and html/ID.html.gz. A third of the sites is held out, by a hash.
"""

import argparse
import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser

from benchmarks.harness import report, timed
from crawlers.html.extraction import PageComment, read_page

# An extracted comment matches a known one if their texts have this F1.
MATCH = 0.5
_NAMING = re.compile(
    r"""(\s(?:class|id|data-role|data-hook|data-testid)=["']|href=["'][^"'#]*#)([^"']*)"""
)
_SCHEMA = re.compile(r"""\s(?:itemprop|itemtype|typeof)=("[^"]*"|'[^']*')|ld\+json""")


class SavedPage(NamedTuple):
    html: str
    gold: dict[str, Any]

    @property
    def is_held_out(self) -> bool:
        return zlib.crc32(self.gold["site"].encode()) % 3 == 0


class ExtractionScore(NamedTuple):
    pages: int
    text_f1: float | None
    right_count: float | None
    right_author: float | None
    dated: float | None
    right_parent: float | None
    pages_without: int
    left_empty: float | None


def load(folder: Path) -> list[SavedPage]:
    pages = []
    for gold in map(json.loads, (folder / "gold.jsonl").read_bytes().splitlines()):
        content = gzip.decompress((folder / "html" / f"{gold['id']}.html.gz").read_bytes())
        pages.append(SavedPage(content.decode(gold["encoding"] or "utf-8", "replace"), gold))
    return pages


def disguised(page: SavedPage) -> SavedPage:
    """Removes schema.org, and makes each word of the classes and ids meaningless."""

    def scramble(word: re.Match[str]) -> str:
        return "".join(chr(97 + int(digit)) for digit in str(zlib.crc32(word[0].encode()))[:6])

    html = _NAMING.sub(lambda name: name[1] + re.sub("[A-Za-z]+", scramble, name[2]), page.html)
    return SavedPage(_SCHEMA.sub("", html), page.gold)


def tokens(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text.lower()))


def comment_tokens(comment: PageComment) -> Counter[str]:
    return tokens(LexborHTMLParser(comment.text).text(separator=" "))


def f1(found: Counter[str], known: Counter[str]) -> float:
    return 2 * (found & known).total() / (found.total() + known.total() or 1)


def text_f1(found: Counter[str], page: SavedPage) -> float:
    return f1(found, tokens(" ".join(comment["text"] for comment in page.gold["comments"])))


def matches(comments: Sequence[PageComment], page: SavedPage) -> Iterator[tuple[int, int]]:
    """Pairs the index of each known comment with that of the most similar unused one."""
    free = dict(enumerate(map(comment_tokens, comments)))
    for place, known in enumerate(tokens(comment["text"]) for comment in page.gold["comments"]):
        likeness = {index: f1(found, known) for index, found in free.items()}
        if likeness and likeness[best := max(likeness, key=likeness.__getitem__)] >= MATCH:
            del free[best]
            yield place, best


def score(results: Sequence[tuple[SavedPage, list[PageComment]]]) -> ExtractionScore:
    texts, counts, authors, dates, parents, empties = [], [], [], [], [], []
    for page, comments in results:
        known = page.gold["comments"]
        if not known:
            empties.append(not comments)
            continue
        texts.append(text_f1(sum(map(comment_tokens, comments), Counter()), page))
        counts.append(len(comments) == len(known))
        matched = dict(matches(comments, page))
        for place, index in matched.items():
            wanted, found = known[place], comments[index]
            if wanted.get("author"):
                authors.append(tokens(wanted["author"]) == tokens(found.author or ""))
            dates.append(found.created_at is not None)
            if wanted.get("parent_index") in matched:
                parents.append(matched[wanted["parent_index"]] == found.parent)
    *means, left_empty = (
        fmean(values) if values else None
        for values in (texts, counts, authors, dates, parents, empties)
    )
    return ExtractionScore(len(texts), *means, len(empties), left_empty)  # type: ignore[call-arg, arg-type]


def extract(pages: Sequence[SavedPage]) -> list[tuple[SavedPage, list[PageComment]]]:
    return [(page, read_page(page.html, page.gold["url"]).comments) for page in pages]


def _baseline(page: SavedPage) -> str:
    """trafilatura takes a forum's posts for its article, so there the article counts too."""
    from trafilatura import bare_extraction

    found: Any = bare_extraction(page.html, url=page.gold["url"], include_comments=True)
    if not found:
        return ""
    return f"{found.comments or ''} {(found.text or '') if page.gold['kind'] == 'forum' else ''}"


def _compare(name: str, pages: list[SavedPage]) -> None:
    results: list[tuple[SavedPage, list[PageComment]]] = []
    texts: list[str] = []
    seconds = baseline_seconds = 0.0
    # They take turns, so that other load on the machine slows both.
    for start in range(0, len(pages), 20):
        ours, our_time = timed(partial(extract, pages[start : start + 20]))
        theirs, their_time = timed(partial(list[str], map(_baseline, pages[start : start + 20])))
        results, texts = results + ours, texts + theirs
        seconds, baseline_seconds = seconds + our_time, baseline_seconds + their_time
    parts: dict[str, Callable[[dict[str, Any]], bool]] = {
        "all": lambda gold: True,
        "comment-N": lambda gold: gold.get("markup") == "comment-N",
        "other markup": lambda gold: gold.get("markup") not in (None, "comment-N"),
    }
    columns = [score([r for r in results if is_in(r[0].gold)]) for is_in in parts.values()]
    columns.append(score(extract([disguised(page) for page in pages])))
    report(
        name, ["", *parts, "all, disguised"], *zip(ExtractionScore._fields, *columns, strict=True)
    )
    pairs = zip(texts, pages, strict=True)
    baseline = fmean(text_f1(tokens(text), page) for text, page in pairs if page.gold["comments"])
    report(
        f"{name}, side by side",
        ["", "text F1", "pages a second"],
        ["belowline", columns[0].text_f1, len(pages) / seconds],
        ["trafilatura", baseline, len(pages) / baseline_seconds],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--development", action="store_true", help="leave the held-out sites out")
    arguments = parser.parse_args()
    pages = load(arguments.folder)
    # Neither side's imports are timed.
    _baseline(pages[0])
    _compare("Development sites", [page for page in pages if not page.is_held_out])
    if not arguments.development:
        _compare("Held-out sites", [page for page in pages if page.is_held_out])


if __name__ == "__main__":
    main()
