"""Tells two comments apart: they differ in two of author, date and words.

With one difference, a row is an edit if its id can be trusted. That depends on the rows around it:
if most ids name the comments that they named before, the numbering is still the same.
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


class Fingerprint(NamedTuple):
    """The fields by which comments are compared. Placeholders and relative dates are left out."""

    author: str | None = None
    date: datetime | None = None
    date_precision: str | None = None
    text: str | None = None

    def updated_by(self, newer: "Fingerprint") -> "Fingerprint":
        return Fingerprint._make(new or old for new, old in zip(newer, self, strict=True))


class Comparison(NamedTuple):
    """Says whether each field is the same, or None where one of the two comments lacks it."""

    author: bool | None
    date: bool | None
    words: bool | None
    # Both the author and the time of day are the same.
    is_same_signature: bool
    # The words are the same and not commonplace, or they were only corrected or added to.
    has_distinctive_words: bool

    @property
    def differences(self) -> int:
        return self[:3].count(False)

    @property
    def bears_out_id(self) -> bool | None:
        """Whether the comparison confirms the id or contradicts it. A placeholder does neither."""
        if self.differences < 2 and (self.has_distinctive_words or self[:3].count(True) >= 2):
            return True
        return False if self.differences else self.words


@dataclass(slots=True)
class Votes:
    """Counts the ids of one numbering that name the same comment as before, and the others."""

    kept: int = 0
    changed: int = 0
    # So many would be kept between two unrelated files, as where most people answer "No".
    by_chance: float = 0

    def add(self, bears_out_id: bool | None) -> None:
        self.kept += bears_out_id is True
        self.changed += bears_out_id is False

    @property
    def is_trusted(self) -> bool:
        return self.kept > 0 and (not self.changed or self.kept - self.by_chance >= self.changed)

    @property
    def is_firm(self) -> bool:
        """Whether so few ids come with other words that those count as edits by that alone."""
        return self.is_trusted and self.changed <= max(_SHARE_REWRITTEN * self.kept, 1)

    @property
    def is_related(self) -> bool:
        """Whether more ids were kept than a coincidence explains."""
        beyond_chance = self.kept - self.by_chance - 3 * math.sqrt(self.by_chance)
        return self.is_trusted or beyond_chance > max(_SHARE_BY_COINCIDENCE * self.changed, 1)

    def on_repeats(self) -> "Votes":
        """Trusts a single repeated id, which is a comment that was edited during the export."""
        return TRUSTED if self.changed <= 1 else self


TRUSTED, DISTRUSTED = Votes(kept=1), Votes(changed=2)


def fingerprint_reader(
    pseudonyms: Pseudonyms | None, is_placeholder: Callable[[str], bool]
) -> Callable[[Row], Fingerprint]:
    """Returns a function that gives a row's fingerprint. It compares authors by pseudonym."""

    def fingerprint_of(row: Row) -> Fingerprint:
        author, text = row.author, (row.text or "").strip()
        date = None if row.is_date_relative else row.created_at
        return Fingerprint(
            pseudonyms.of_stored(author) if author and pseudonyms else author,
            date,
            row.date_precision if date else None,
            text if text and not is_placeholder(text) else None,
        )

    return fingerprint_of


def compare(old: Fingerprint, new: Fingerprint) -> Comparison:
    author = old.author == new.author if old.author and new.author else None
    date, seconds = None, _DAY
    if old.date and new.date:
        seconds = max(_SECONDS_IN.get(one.date_precision or "", 1) for one in (old, new))
        date = abs((old.date - new.date).total_seconds()) < seconds
    words, is_distinctive_text = None, False
    if old.text and new.text and not (author is date is False):
        words = old.text == new.text or _letters(old.text) == _letters(new.text)
        if author is not False or words:
            is_distinctive_text = not is_brief(old.text) and (
                words or _is_minor_edit(old.text, new.text)
            )
    return Comparison(
        author, date, words, bool(author and date and seconds <= 60), is_distinctive_text
    )


def is_same_comment(
    old: Fingerprint, new: Fingerprint, votes: Votes, is_id_unique: bool = False
) -> bool:
    """Whether two versions with one id are one comment. Where that is unclear, they are not.

    `votes` are those on the id's numbering. An id is unique if it cannot be a count that started
    again.
    """
    found = compare(old, new)
    if found.differences >= 2:
        # Some platforms give an edited comment the date of its edit.
        is_edit = bool(found.author) and (is_id_unique or found.has_distinctive_words)
        return is_edit and votes.is_trusted
    if is_id_unique or found.is_same_signature:
        return True
    if found.author is False and not found.date and new.text and not found.has_distinctive_words:
        return False  # Many people write "Thanks".
    if found.words is False:
        if found.has_distinctive_words or votes.is_firm:
            return True
        if found.author or found.date:
            return votes.is_trusted or (votes.changed <= 1 and bool(found.date))
        is_only_change = votes.changed <= 1
        return (votes.is_related or is_only_change) and keeps_most_words(old.text, new.text)
    if votes.is_related or votes.changed <= 1:
        return True
    return bool(found.words) and not found.differences and is_distinctive(new)


def is_unique_id(external_id: str) -> bool:
    """Whether an id is a long number, or alternates letters and digits, as no count does."""
    return bool(_UNIQUE_ID.search(external_id[:100]))


def is_distinctive(one: Fingerprint) -> bool:
    """Whether another comment is very unlikely to be just like this one."""
    return is_signed(one) or len(one.text or "") >= SHORT_TEXT


def is_signed(one: Fingerprint) -> bool:
    """Whether a comment has a date with an author or a time of day. Spam repeats long texts too."""
    return bool(one.date and (one.author or one.date_precision in ("second", "minute")))


def is_brief(text: str | None) -> bool:
    """Whether a text is a word or two. Its length counts too, since Chinese has no spaces."""
    return len(text or "") < 15 and len((text or "").split()) < 3


def keeps_most_words(old: str | None, new: str | None) -> bool:
    a, b = (_WORD.findall(text or "")[:_WORDS_TO_COMPARE] for text in (old, new))
    kept = sum(block.size for block in SequenceMatcher(None, a, b).get_matching_blocks())
    return kept >= _SHARE_OF_WORDS_AN_EDIT_KEEPS * max(min(len(a), len(b)), 1)


def _is_minor_edit(old: str, new: str) -> bool:
    """Whether words were only added, dropped or respelled, and none replaced with another."""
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
    """Drops markup, case and punctuation, in which exports and crawls differ, but not all text."""
    return _MARKUP_OR_PUNCTUATION.sub("", html.unescape(text)).casefold() or text
