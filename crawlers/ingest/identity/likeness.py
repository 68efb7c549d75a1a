"""The rule that tells two comments apart: they differ in two of author, date and words.

With one difference, a row is an edit if its id can be believed. That depends on the rows around
it: ids that mostly name what they named before are still the same numbering.
"""

import html
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from typing import NamedTuple

from crawlers.records.rows import Row
from db.keys import SHORT_TEXT
from db.secret import Pseudonyms

_DAY = 86_400
_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": _DAY, "week": 7 * _DAY}
_SECONDS_IN |= {"month": 28 * _DAY, "year": 365 * _DAY}
_MARKUP_OR_PUNCTUATION = re.compile(r"<[^<>]*>|[^\w<]+|<")
_WORD = re.compile(r"(?<![</\w])\w+")
_UNIQUE_ID = re.compile(r"\d{15}|(?=.{12})(?:[a-z_-]*+\d++[a-z][a-z_-]*+){2}", re.I)
_SHARE_OF_WORDS_AN_EDIT_KEEPS = 0.6
_WORDS_TO_COMPARE = 300
# Two unrelated numberings share less than this, through texts such as "Thanks".
_SHARE_BY_COINCIDENCE = 0.1
_SHARE_REWRITTEN = 0.25


class Likeness(NamedTuple):
    """What is known of a comment. A placeholder has no text, and "3 hours ago" is no date."""

    author: str | None = None
    date: datetime | None = None
    date_precision: str | None = None
    text: str | None = None

    def updated_by(self, newer: "Likeness") -> "Likeness":
        return Likeness._make(new or old for new, old in zip(newer, self, strict=True))


class Comparison(NamedTuple):
    """Whether each is the same; None where one of the two comments does not say."""

    author: bool | None
    date: bool | None
    words: bool | None
    # Both the author and the time of day are the same.
    is_same_signature: bool
    # The words are the same and not commonplace, or they were only corrected or added to.
    has_telling_words: bool

    @property
    def differences(self) -> int:
        return self[:3].count(False)

    @property
    def bears_out_id(self) -> bool | None:
        """Whether this speaks for the id or against it. A bare placeholder does neither."""
        if self.differences < 2 and (self.has_telling_words or self[:3].count(True) >= 2):
            return True
        return False if self.differences else self.words


@dataclass(slots=True)
class Votes:
    """How often the ids of one numbering named the comment that they named before, and not."""

    kept: int = 0
    changed: int = 0
    # How many would be kept between two unrelated files, as where most people answer "No".
    by_chance: float = 0

    def add(self, bears_out_id: bool | None) -> None:
        self.kept += bears_out_id is True
        self.changed += bears_out_id is False

    @property
    def is_trusted(self) -> bool:
        return self.kept > 0 and (not self.changed or self.kept - self.by_chance >= self.changed)

    @property
    def is_firm(self) -> bool:
        """Whether so few ids name other words that those need no other sign of being edits."""
        return self.is_trusted and self.changed <= max(_SHARE_REWRITTEN * self.kept, 1)

    @property
    def is_related(self) -> bool:
        """Whether more ids were kept than a coincidence explains."""
        beyond_chance = self.kept - self.by_chance - 3 * math.sqrt(self.by_chance)
        return self.is_trusted or beyond_chance > max(_SHARE_BY_COINCIDENCE * self.changed, 1)

    def on_repeats(self) -> "Votes":
        """One id that comes twice in a file is a comment that was edited during the export."""
        return TRUSTED if self.changed <= 1 else self


TRUSTED, DISTRUSTED = Votes(kept=1), Votes(changed=2)


def likeness_reader(
    pseudonyms: Pseudonyms | None, is_placeholder: Callable[[str], bool]
) -> Callable[[Row], Likeness]:
    """Authors are compared by pseudonym, since `keep_names` may have changed."""

    def likeness_of(row: Row) -> Likeness:
        author, text = row.author, (row.text or "").strip()
        date = None if row.is_date_relative else row.created_at
        return Likeness(
            pseudonyms.of_stored(author) if author and pseudonyms else author,
            date,
            row.date_precision if date else None,
            text if text and not is_placeholder(text) else None,
        )

    return likeness_of


def compare(old: Likeness, new: Likeness) -> Comparison:
    author = old.author == new.author if old.author and new.author else None
    date, seconds = None, _DAY
    if old.date and new.date:
        seconds = max(_SECONDS_IN.get(one.date_precision or "", 1) for one in (old, new))
        date = abs((old.date - new.date).total_seconds()) < seconds
    words, is_telling = None, False
    if old.text and new.text and not (author is date is False):
        words = old.text == new.text or _letters(old.text) == _letters(new.text)
        if author is not False or words:
            is_telling = not says_little(old.text) and (words or _is_light_edit(old.text, new.text))
    return Comparison(author, date, words, bool(author and date and seconds <= 60), is_telling)


def is_same_comment(old: Likeness, new: Likeness, votes: Votes, is_id_unique: bool = False) -> bool:
    """Says whether two versions with one id are one comment. Where that is unclear, they are not.

    `votes` are on the id's numbering. An id is unique if it cannot be a count that started again.
    """
    found = compare(old, new)
    if found.differences >= 2:
        # Some platforms give an edited comment the date of its edit.
        is_edit = bool(found.author) and (is_id_unique or found.has_telling_words)
        return is_edit and votes.is_trusted
    if is_id_unique or found.is_same_signature:
        return True
    if found.author is False and not found.date and new.text and not found.has_telling_words:
        return False  # Many people write "Thanks".
    if found.words is False:
        if found.has_telling_words or votes.is_firm:
            return True
        if found.author or found.date:
            return votes.is_trusted or (votes.changed <= 1 and bool(found.date))
        is_only_doubt = votes.changed <= 1
        return (votes.is_related or is_only_doubt) and keeps_most_words(old.text, new.text)
    if votes.is_related or votes.changed <= 1:
        return True
    return bool(found.words) and not found.differences and is_distinctive(new)


def is_unique_id(external_id: str) -> bool:
    """Whether it is a long number, or letters and digits in turns. Nobody counts like that."""
    return bool(_UNIQUE_ID.search(external_id[:100]))


def is_distinctive(one: Likeness) -> bool:
    """Whether it would be a wonder for another comment to be just like it."""
    return is_signed(one) or len(one.text or "") >= SHORT_TEXT


def is_signed(one: Likeness) -> bool:
    """Whether its date has an author or a time of day with it. Spam repeats even long texts."""
    return bool(one.date and (one.author or one.date_precision in ("second", "minute")))


def says_little(text: str | None) -> bool:
    """Whether it is a word or two, such as "Very good". Chinese has no spaces, so length counts."""
    return len(text or "") < 15 and len((text or "").split()) < 3


def keeps_most_words(old: str | None, new: str | None) -> bool:
    a, b = (_WORD.findall(text or "")[:_WORDS_TO_COMPARE] for text in (old, new))
    kept = sum(block.size for block in SequenceMatcher(None, a, b).get_matching_blocks())
    return kept >= _SHARE_OF_WORDS_AN_EDIT_KEEPS * max(min(len(a), len(b)), 1)


def _is_light_edit(old: str, new: str) -> bool:
    """Whether words were only added, dropped or respelled. Another word or number says more."""
    a, b = (_WORD.findall(text[: 10 * _WORDS_TO_COMPARE].casefold()) for text in (old, new))
    if len(set(a) & set(b)) * 2 < max(len(set(a)), len(set(b)), 1):
        return False
    changes = SequenceMatcher(None, a, b, autojunk=False).get_opcodes()
    replaced = [
        ("".join(a[i:j]), "".join(b[k:m])) for how, i, j, k, m in changes if how == "replace"
    ]
    return all(
        (before + after).isalpha() and SequenceMatcher(None, before, after).ratio() >= 0.7
        for before, after in replaced
    )


def _letters(text: str) -> str:
    """An export has a comment as it was typed, and a crawl as HTML. Emoji may be all there is."""
    return _MARKUP_OR_PUNCTUATION.sub("", html.unescape(text)).casefold() or text
