"""Reads dates as people and programs write them. What is ambiguous is not guessed.

Numbers and times of day are read here, since dateparser takes about a millisecond for a date.
It gets the words that remain, and those repeat from row to row.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import cached_property, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from crawlers.records.date_words import BEFORE_CLOCK, CLOCK, LocalDate, read_words
from crawlers.records.sources import DateOrder
from db.errors import BelowlineError

# Other abbreviations, such as CST and IST, stand for several zones.
_ZONE_HOURS = {"CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "BST": 1, "UTC": 0, "GMT": 0, "Z": 0}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4})[-/. 年] ?(\d\d?)[-/. 月] ?(\d\d?)(?!\d)[日.]?")
_YEAR_LAST = re.compile(r"(?<![\d:])(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_TIME_OF_DAY = re.compile(
    rf"(?<![\d+:]){CLOCK}(?: uhr)?"
    r"(?: ?(?:GMT|UTC)?(?P<sign>[+-])(?P<offset_hours>\d\d?)(?::?(?P<offset_minutes>\d\d))?\b)?"
    rf"(?: ?(?P<zone>{'|'.join(_ZONE_HOURS)})\b)?",
    re.I,
)
_BEFORE_CLOCK = re.compile(rf"(?: {BEFORE_CLOCK}|(?<=\d)T) ", re.I)
_REMARKS = re.compile(
    r"\([^\d()]+\)|\b(?:over|almost|über|edited|bearbeitet|posted|updated|am(?= \d))\b|[·•*]", re.I
)


class Date(NamedTuple):
    moment: datetime
    precision: str
    is_relative: bool = False
    # This stays the same whatever the source's time zone is set to. A relative date has none.
    as_written: datetime | None = None


class DateReader:
    """Reads one source's dates. `order` is called once, and only for a date like 2/5/2019."""

    def __init__(self, timezone: str, order: Callable[[], DateOrder]) -> None:
        self._zone = UTC if timezone == "UTC" else ZoneInfo(timezone)
        self._find_order = order
        self._read_text = lru_cache(10_000)(self._parse_text)
        self._read_day = lru_cache(20_000)(self._parse_day)

    def read(self, text: str) -> Date | None:
        try:
            is_iso = text[4:5] == "-" == text[7:8] or text[8:9] in ("T", " ")
            if is_iso and text[:4].isdigit() and (date := self._parse_iso(text)):
                return date
            if len(text) == 10 and text.isdigit() and text[0] != "0":  # It is Unix time.
                return self._date(datetime.fromtimestamp(int(text), UTC), "second")
            if _NUMBER.fullmatch(text):
                return self._parse_number(text)
            return self._read_text(text) if len(text) < 100 else None
        except (ValueError, OverflowError, OSError):
            return None

    @cached_property
    def _order(self) -> DateOrder:
        return self._find_order()

    def _date(self, moment: datetime, precision: str, is_relative: bool = False) -> Date:
        if moment.tzinfo:
            in_utc = as_written = moment.astimezone(UTC)
        else:
            # `combine` is several times as fast as `replace`.
            day, clock = moment.date(), moment.time()
            in_utc = datetime.combine(day, clock, self._zone).astimezone(UTC)
            as_written = datetime.combine(day, clock, UTC)
        return Date(in_utc, precision, is_relative, None if is_relative else as_written)

    def _parse_iso(self, text: str) -> Date | None:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            return None
        if text[16:17] == ":" or moment.second:
            return self._date(moment, "second")
        return self._date(moment, "minute" if ":" in text or "T" in text else "day")

    def _parse_number(self, text: str) -> Date | None:
        number = float(text.replace(",", "."))
        if text.isdigit() and len(text) == 4:
            return self._date(datetime.fromisoformat(f"{text}-01-01"), "year")
        if text.isdigit() and len(text) == 8:
            return self._date(datetime.fromisoformat(text), "day")
        if text.isdigit() and len(text) == 14:
            return self._date(datetime.fromisoformat(f"{text[:8]}T{text[8:]}"), "second")
        if 10_000 < number < 100_000:
            moment = _SPREADSHEET_DAY_ZERO + timedelta(seconds=round(number * 86_400))
            return self._date(moment, "day" if number.is_integer() else "second")
        for ticks_a_second in (1, 10**3, 10**6, 10**9):
            if 10**8 < number / ticks_a_second < 10**11:
                return self._date(datetime.fromtimestamp(number / ticks_a_second, UTC), "second")
        return None

    def _parse_text(self, text: str) -> Date | None:
        text = " ".join(unicodedata.normalize("NFKC", text).replace("’", "'").split())
        if clock := _TIME_OF_DAY.search(text):
            text = f"{text[: clock.start()]} {text[clock.end() :]}"
        if not (day := self._read_day(text)):
            return None
        if clock and day.precision == "day" and not day.moment.tzinfo:
            moment = datetime.combine(day.moment, time_of(clock), _zone_of(clock))
            if fraction := clock["fraction"]:
                moment = moment.replace(microsecond=int(fraction[:6].ljust(6, "0")))
            return self._date(moment, "second" if clock["second"] else "minute", day.is_relative)
        return None if clock and not day.is_relative else self._date(*day)

    def _parse_day(self, text: str) -> LocalDate | None:
        """Reads what remains of a date without its time of day."""
        text = " ".join(_REMARKS.sub("", _BEFORE_CLOCK.sub(" ", text)).split()).strip(" ,.|-")
        if found := _YEAR_FIRST.search(text):
            year, month, day = found.groups()
        elif found := _YEAR_LAST.search(text):
            day, separator, month, year = found.groups()
            if separator != "." and day != month and self._order == "mdy":
                day, month = month, day
        if found:
            # dateparser would swap a day and a month that do not fit.
            pattern = "%d %m %Y" if len(year) == 4 else "%d %m %y"
            moment = datetime.strptime(f"{day} {month} {year}", pattern)  # noqa: DTZ007
            if found[0] == text:
                return LocalDate(moment, "day")
            text = text.replace(found[0], f"{moment:%d.%m.%Y}")
        return read_words(text, str(self._zone))


def time_of(clock: re.Match[str]) -> time:
    """Returns the time in a match of `CLOCK`, and raises ValueError if there is no such time."""
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p")
    return time(hour, int(clock["minute"]), int(clock["second"] or 0))


def _zone_of(clock: re.Match[str]) -> tzinfo | None:
    if clock["sign"]:
        minutes = int(clock["offset_hours"]) * 60 + int(clock["offset_minutes"] or 0)
        return timezone(timedelta(minutes=-minutes if clock["sign"] == "-" else minutes))
    return timezone(timedelta(hours=_ZONE_HOURS[clock["zone"].upper()])) if clock["zone"] else None


def decide_order(dates: Iterable[str]) -> DateOrder:
    """Decides whether day or month comes first, by the dates that can be read in only one way."""
    day_first = month_first = 0
    example = "02/05/2019"
    for text in dates:
        if (match := _YEAR_LAST.search(text)) and match[2] != ".":
            first, second = int(match[1]), int(match[3])
            day_first += first > 12 >= second
            month_first += second > 12 >= first
            example = text if first != second and max(first, second) <= 12 else example
    if min(day_first, month_first) * 10 >= max(day_first, month_first):
        raise BelowlineError(
            f"Dates such as {example!r} could have the day or the month first. Say which with "
            '`belowline add FILE --date-order dmy` (or mdy), or date_order = "dmy" in '
            "belowline.toml."
        )
    return "dmy" if day_first > month_first else "mdy"
