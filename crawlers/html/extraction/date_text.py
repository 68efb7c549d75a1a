"""Reads the date in a line such as "by Ann » Thu 13 Feb 2020, 6:07 pm"."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from functools import cache, lru_cache
from typing import NamedTuple

from crawlers.records.date_words import CLOCK, MONTH_NAMES, RELATIVE
from crawlers.records.dates import time_of
from crawlers.records.sources import DateOrder

_ISO = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?"
)
_TWO_NUMBERS = re.compile(r"[-/.年년] ?[0-9]")
_YEAR_FIRST = re.compile(
    r"(?<!\d)((?:19|20)\d\d) ?[-/.年년] ?(\d\d?) ?[-/.月월] ?(\d\d?)(?!\d)[日일]?"
)
_YEAR_LAST = re.compile(r"(?<![\d.])(\d\d?)([-/.]) ?(\d\d?)\2 ?((?:19|20)\d\d|\d\d)(?!\d|\.\d)")
_WORD = re.compile(r"[^\W\d_]{3,}")
_YEAR = r"(?:,? (?:del? )?|, ?|[-/])(?P<year>(?:19|20)\d\d|'?\d\d(?![:.h]\d| ?[ap]m))(?!\d)"
_DAY_BEFORE = re.compile(r"(?<![\d:#])(\d\d?)(?:st|nd|rd|th|er|º)?\.?,?[ /-]?(?:de |of )?$", re.I)
_YEAR_AFTER = re.compile(rf"\.?(?:{_YEAR})?", re.I)
_DAY_AFTER = re.compile(rf"\.?[ -](?P<day>\d\d?)(?:st|nd|rd|th)?\b(?!:)\.?(?:{_YEAR})?", re.I)
_ZONE = r"(?: ?(?P<zone>UTC|GMT|[+-][01]\d:?[03]0)(?![+\d-]))?"
_CLOCK_AFTER = re.compile(rf"\D{{0,12}}?{CLOCK}{_ZONE}(?: uhr)?", re.I)
_CLOCK_BEFORE = re.compile(rf"(?<!\d){CLOCK}{_ZONE}\D{{0,14}}$", re.I)
_MAY_BE_RELATIVE = re.compile(
    r"ago|vor|il y a|hace|há| fa\b|geleden|temu|atrás|назад|just now|eben|\d[:h.]\d\d|^\D{3,12}$"
)


class DateText(NamedTuple):
    text: str
    # It starts at this index of its line.
    start: int
    # These are ISO 8601 or a relative date, for each order of day and month.
    day_first: str | None = None
    month_first: str | None = None
    # This is true for numbers that could be in either order.
    needs_order: bool = False

    def read(self, order: DateOrder | None) -> str | None:
        if order and self.day_first and self.month_first:
            return self.day_first if order == "dmy" else self.month_first
        values = {self.day_first, self.month_first} - {None}
        return values.pop() if len(values) == 1 else None


@cache
def _months() -> dict[str, int]:
    """Maps the months' names, and abbreviations that can mean only one, to their numbers."""
    meanings: dict[str, set[int]] = {"mrz": {3}, "mrt": {3}}
    for month, names in enumerate(MONTH_NAMES, 1):
        for name in names.split():
            for spelling in (name, name[:3], name[:4]):
                meanings.setdefault(spelling, set()).add(month)
    return {name: min(months) for name, months in meanings.items() if len(months) == 1}


@lru_cache(20_000)
def find_date(line: str) -> DateText | None:
    if _TWO_NUMBERS.search(line) and (found := _in_numbers(line)):
        return found
    months = _months()
    if months.keys().isdisjoint(_WORD.findall(line.lower())):
        return _relative(line)
    words = (word for word in _WORD.finditer(line) if word[0].lower() in months)
    spelled = [each for word in words if (each := _around_month(line, word))]
    with_year = next((each for each in spelled if each.day_first), None)
    return with_year or _relative(line) or next(iter(spelled), None)


def _in_numbers(line: str) -> DateText | None:
    if found := _ISO.search(line):
        iso = machine_date(found[0])
        return DateText(found[0], found.start(), iso, iso) if iso else None
    if found := _YEAR_FIRST.search(line):
        return _dated(line, found.span(), found[1], int(found[2]), int(found[3]))
    if found := _YEAR_LAST.search(line):
        first, second = int(found[1]), int(found[3])
        as_dmy = _dated(line, found.span(), found[4], second, first)
        as_mdy = _dated(line, found.span(), found[4], first, second)
        if as_dmy and found[2] == ".":
            return as_dmy
        if either := as_dmy or as_mdy:
            day_first, month_first = (each.day_first if each else None for each in (as_dmy, as_mdy))
            return DateText(either.text, either.start, day_first, month_first, needs_order=True)
    return None


def _around_month(line: str, word: re.Match[str]) -> DateText | None:
    month = _months()[word[0].lower()]
    before = _DAY_BEFORE.search(line, max(0, word.start() - 9), word.start())
    year, after = _YEAR_AFTER.match(line, word.end()), _DAY_AFTER.match(line, word.end())
    if after and (after["year"] or not before):
        span, day, written_year = (word.start(), after.end()), after["day"], after["year"]
    elif before and year:
        span, day, written_year = (before.start(), year.end()), before[1], year["year"]
    else:
        return None
    # "5 out of 5" is not in October.
    if not written_year and len(word[0]) < 5 and word[0].islower():
        return None
    return _dated(line, span, written_year, month, int(day))


def _dated(
    line: str, span: tuple[int, int], year: str | None, month: int, day: int
) -> DateText | None:
    start, end = span
    if clock := _CLOCK_AFTER.match(line, end):
        end = clock.end()
    elif clock := _CLOCK_BEFORE.search(line, max(0, start - 30), start):
        start = clock.start()
    if year is None:
        return DateText(line[start:end], start) if 1 <= day <= 31 else None
    number = int(year.lstrip("'"))
    try:
        iso = date(number + (0 if number > 99 else 1900 if number > 68 else 2000), month, day)
        written = iso.isoformat()
        if clock:
            written += f"T{time_of(clock).isoformat('seconds' if clock['second'] else 'minutes')}"
            written = machine_date(written + (clock["zone"] or "")) or written
    except ValueError:
        return None
    return DateText(line[start:end], start, written, written)


def _relative(line: str) -> DateText | None:
    if not _MAY_BE_RELATIVE.search(line.lower()):
        return None
    for found in RELATIVE.finditer(line):
        # "Today" and "hier" are everyday words too.
        is_alone = found[0] == line and line.lower() != "hier"
        is_part_of_a_date = found["day"] and re.search(r"\d", line[found.end() :][:8])
        if (not found["day"] or found["hour"] or is_alone) and not is_part_of_a_date:
            is_time = int(found["hour"] or 0) < 24
            return DateText(found[0], found.start(), found[0], found[0]) if is_time else None
    return None


def machine_date(value: str) -> str | None:
    """Returns ISO 8601 for an attribute's ISO date, or its seconds or milliseconds since 1970."""
    value = value.strip()
    if re.fullmatch(r"1\d{9}(?:\d{3})?", value, re.A):
        return datetime.fromtimestamp(int(value[:10]), UTC).isoformat()
    if not re.match(r"(?:19|20)\d\d-\d\d-\d\d", value):
        return None
    try:
        moment = datetime.fromisoformat(re.sub(r" ?(?:UTC|GMT)$| (?=[+-])", _as_offset, value))
    except ValueError:
        return None
    if len(value) == 10:
        return value
    return moment.isoformat(timespec="seconds" if value[16:17] == ":" else "minutes")


def _as_offset(zone: re.Match[str]) -> str:
    return "Z" if zone[0].strip() else ""


def order_of(date_texts: Iterable[DateText], language: str) -> DateOrder | None:
    """Tells whether the day comes first, by the unambiguous dates or else by the language."""
    shown: set[DateOrder] = {
        "dmy" if written.day_first else "mdy"
        for written in date_texts
        if written.needs_order and not (written.day_first and written.month_first)
    }
    if shown:
        return shown.pop() if len(shown) == 1 else None
    language = language.lower().replace("_", "-")
    if language == "en-us":
        return "mdy"
    is_unsettled = language in ("", "en", "en-ca", "en-ph") or language[:2] in ("zh", "ja", "ko")
    return None if is_unsettled else "dmy"
