"""Dates as people and programs write them. What is not certain is not guessed."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from dateutil import parser

from crawlers.sources import DateOrder
from db.errors import BelowlineError

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?!\d)(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)(.*)")
# dateutil would read the "GMT+1" of people and JavaScript as POSIX does, an hour behind.
_FILLER = re.compile(
    r"\([^\d()]+\)|\b(?:gmt|utc)(?=[+-])|\b(?:uhr|um|am(?= \d))\b|(?<=\d)\.(?= \D)", re.I
)
_RELATIVE = re.compile(r"\b(?:ago|now|today|yesterday|vor|heute|gestern|gerade)\b", re.I)
_RELATIVE_UNITS = {
    "hour|stunde|std|\\dh": "hour",
    "min|:": "minute",
    "sec|sek|now|gerade": "minute",
}
_GERMAN_MONTHS = (
    "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"
)
_GERMAN_DAYS = "Montag Dienstag Mittwoch Donnerstag Freitag Samstag Sonntag"
_ZONE_HOURS = {"CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "BST": 1, "UTC": 0, "GMT": 0, "Z": 0}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
_NO_YEAR = datetime(4, 1, 1)  # noqa: DTZ001


class Date(NamedTuple):
    moment: datetime
    precision: str
    is_relative: bool = False
    # The same whatever the source's time zone is set to. None for a relative date.
    as_written: datetime | None = None


class _Vocabulary(parser.parserinfo):
    MONTHS = [  # noqa: RUF012
        (*english, german, german[:3])  # type: ignore[misc]
        for english, german in zip(parser.parserinfo.MONTHS, _GERMAN_MONTHS.split(), strict=True)
    ]
    WEEKDAYS = [  # noqa: RUF012
        (*english, german, german[:2])  # type: ignore[misc]
        for english, german in zip(parser.parserinfo.WEEKDAYS, _GERMAN_DAYS.split(), strict=True)
    ]


class DateReader:
    """Reads one source's dates. `order` is asked once, and only if a date like 2/5/2019 comes."""

    def __init__(self, timezone: str, order: Callable[[], DateOrder]) -> None:
        self._zone = UTC if timezone == "UTC" else ZoneInfo(timezone)
        self._find_order = order
        self._parser = parser.parser(_Vocabulary())
        self._read_spelled = lru_cache(10_000)(self._spelled)

    def read(self, text: str) -> Date | None:
        try:
            if text[4:5] == "-" == text[7:8] and (date := self._iso(text)):
                return date
            if _NUMBER.fullmatch(text):
                return self._number(text)
            return self._read_spelled(text) if len(text) < 100 else None
        except (ValueError, OverflowError, OSError):
            return None

    @cached_property
    def _order(self) -> DateOrder:
        return self._find_order()

    def _date(self, moment: datetime, precision: str, is_relative: bool = False) -> Date:
        aware = moment if moment.tzinfo else moment.replace(tzinfo=self._zone)
        in_utc = aware.astimezone(UTC)
        as_written = in_utc if moment.tzinfo else moment.replace(tzinfo=UTC)
        return Date(in_utc, precision, is_relative, None if is_relative else as_written)

    def _iso(self, text: str) -> Date | None:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            return None
        return self._date(moment, "second" if text[16:17] == ":" else _precision(text))

    def _number(self, text: str) -> Date | None:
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

    def _spelled(self, text: str) -> Date | None:
        text = _FILLER.sub("", unicodedata.normalize("NFKC", text)).strip()
        if _RELATIVE.search(text):
            return self._relative(text)
        # dateutil would swap a day and month that do not fit, so it gets the month by name.
        if match := _YEAR_FIRST.match(text):
            year, month, day, time = match.groups()
        elif match := _YEAR_LAST.match(text):
            day, separator, month, year, time = match.groups()
            if separator != "." and day != month and self._order == "mdy":
                day, month = month, day
        if match:
            calendar_day = datetime.strptime(  # noqa: DTZ007
                f"{day} {month} {year}", "%d %m %Y" if len(year) == 4 else "%d %m %y"
            )
            text = f"{calendar_day:%d %b %Y} {time.removeprefix('T')}"
        moment = self._parser.parse(text, default=_NO_YEAR, tzinfos=_zone_offset)
        if moment.year == _NO_YEAR.year:
            return None
        is_month = re.fullmatch(r"\D*\d{4}\D*|\d{4}[-/]\d\d?|\d\d?[/.]\d{4}", text)
        return self._date(moment, "month" if is_month else _precision(text))

    def _relative(self, text: str) -> Date | None:
        from dateparser.date import DateDataParser

        now = datetime.now(self._zone).replace(tzinfo=None, microsecond=0)
        found = DateDataParser(
            languages=["en", "de"], settings={"PARSERS": ["relative-time"], "RELATIVE_BASE": now}
        ).get_date_data(text)
        if found.date_obj is None:
            return None
        fine = (unit for sign, unit in _RELATIVE_UNITS.items() if re.search(sign, text, re.I))
        return self._date(found.date_obj, next(fine, found.period or "day"), is_relative=True)


def _precision(text: str) -> str:
    if re.search(r"(?<![+:\d])\d\d?:\d\d:\d\d", text):
        return "second"
    return "minute" if ":" in text else "day"


def _zone_offset(name: str | None, seconds: int | None) -> int | None:
    if seconds is None and name is not None:
        if name not in _ZONE_HOURS:
            raise ValueError(f"unknown time zone {name}")
        return _ZONE_HOURS[name] * 3600
    return seconds


def decide_order(dates: Iterable[str]) -> DateOrder:
    """Day or month first, by the dates of a whole source that can be read in only one way."""
    day_first = month_first = 0
    example = "02/05/2019"
    for text in dates:
        if (match := _YEAR_LAST.match(text.strip())) and match[2] != ".":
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
