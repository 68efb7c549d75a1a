"""Dates as people and programs write them. What is not certain is not guessed."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, time, timedelta
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple
from zoneinfo import ZoneInfo

from dateutil import parser
from dateutil.relativedelta import relativedelta

from db.errors import BelowlineError

if TYPE_CHECKING:
    from crawlers.records.sources import DateOrder

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d+)?")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?(?!\d)(.*)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)(.*)")
_ALL_DIGITS = re.compile(r"(\d\d?)([-/.])(\d\d?)\2([12]\d{3})(?:,? (\d\d?):(\d\d)(?::(\d\d))?)?")
# dateutil would read the "GMT+1" of people and JavaScript as POSIX does, an hour behind.
_FILLER = re.compile(
    r"\([^\d()]+\)|\b(?:gmt|utc)(?=[+-])|\b(?:uhr|um|am(?= \d))\b|(?<=\d)\.(?= \D)", re.I
)
MONTH_NAMES = [
    "january januar jänner janvier enero gennaio janeiro januari stycznia января ocak ledna",
    "february februar février febrero febbraio fevereiro februari lutego февраля şubat února",
    "march märz mars marzo março maart marts marca марта mart března",
    "april avril abril aprile kwietnia апреля nisan dubna",
    "may mai mayo maggio maio mei maj maja мая mayıs května",
    "june juni juin junio giugno junho czerwca июня haziran června",
    "july juli juillet julio luglio julho lipca июля temmuz července",
    "august août agosto augustus augusti sierpnia августа ağustos srpna",
    "september septembre septiembre settembre setembro września сентября eylül září",
    "october oktober octobre octubre ottobre outubro października октября ekim října",
    "november novembre noviembre novembro listopada ноября kasım listopadu",
    "december dezember décembre diciembre dicembre dezembro grudnia декабря aralık prosince",
]
_WEEKDAY_NAMES = [
    "monday montag lundi lunes",
    "tuesday dienstag mardi martes",
    "wednesday mittwoch mercredi miércoles",
    "thursday donnerstag jeudi jueves",
    "friday freitag vendredi viernes",
    "saturday samstag samedi sábado",
    "sunday sonntag dimanche domingo",
]
_WEEKDAYS = {name: day for day, names in enumerate(_WEEKDAY_NAMES) for name in names.split()}
_DAYS_BACK = {
    name: days
    for days, names in enumerate(
        [
            "today heute aujourd'hui aujourd’hui hoy oggi hoje vandaag dzisiaj сегодня",
            "yesterday gestern hier ayer ieri ontem gisteren wczoraj вчера",
            "vorgestern avant-hier anteayer",
        ]
    )
    for name in names.split()
}
# From fine to coarse.
_UNITS = {
    "second": r"se[ckg]\w*|сек\w*|s",
    "minute": r"min\w*|мин\w*|m",
    "hour": r"hours?|hrs?|stunden?|std|heures?|horas?|or[ae]|uur|godz\w*|час\w*|h",
    "day": r"days?|tag(?:en?)?|jours?|d[ií]as?|giorn[oi]|dag(?:en)?|dni|dzień|дн\w+|день|d",
    "week": r"weeks?|wks?|wochen?|sema[in]\w+|settiman[ae]|weken|ty[gd]\w+|недел\w+|w",
    "month": r"months?|mos?|monat\w*|mois|m[eê]s(?:es|e|i)?|maand\w*|miesi\w+|месяц\w*",
    "year": r"years?|yrs?|jahr\w*|ans?|a[ñn]n?(?:os?|i|ées?)|jaar|lata?|rok|года?|лет|y",
}
_AMOUNT = (
    rf"(?:\d{{1,3}} ?|(?:an?|one|eine[mr]|un[aeo]?|uma|een) )(?:{'|'.join(_UNITS.values())})\b"
)
_AMOUNTS = rf"{_AMOUNT}(?:,? (?:and |und |et |y )?{_AMOUNT})?"
CLOCK = (
    r"(?P<hour>[012]?\d)(?:[:h]|\.(?=\d\d ?(?:uhr|[ap]m)))(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d))?(?!\d)(?: ?(?P<half>[ap])\.? ?m\b\.?)?"
)
RELATIVE = re.compile(
    rf"\b(?:(?:vor|il y a|hace|há) (?:etwa |über |environ )?(?P<after>{_AMOUNTS})"
    rf"|(?P<before>{_AMOUNTS}) (?:ago|fa|geleden|temu|atrás|назад)\b"
    r"|(?P<now>just now|(?:a )?(?:moments?|few seconds) ago|gerade eben|soeben|^now$|^gerade$)"
    rf"|(?P<day>{'|'.join(_DAYS_BACK | _WEEKDAYS)})\b)"
    rf"(?:,? (?:(?:at|um|à|a las|alle|às|om|o|в|-) )?{CLOCK})?",
    re.I,
)
_AROUND_RELATIVE = re.compile(
    r"(?:\([^\d()]+\)|about|over|almost|edited|bearbeitet|posted|updated|uhr|[^\w(])*", re.I
)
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
        (*english, *names.split(), *(name[:3] for name in names.split()[:2]))  # type: ignore[misc]
        for english, names in zip(parser.parserinfo.MONTHS, MONTH_NAMES, strict=True)
    ]
    WEEKDAYS = [  # noqa: RUF012
        (*english, *names.split(), names.split()[1][:2])  # type: ignore[misc]
        for english, names in zip(parser.parserinfo.WEEKDAYS, _WEEKDAY_NAMES, strict=True)
    ]
    JUMP = [*parser.parserinfo.JUMP, "de", "à"]  # noqa: RUF012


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
            if len(text) == 10 and text.isdigit() and text[0] != "0":  # The usual number.
                return self._date(datetime.fromtimestamp(int(text), UTC), "second")
            if _NUMBER.fullmatch(text):
                return self._number(text)
            return self._read_spelled(text) if len(text) < 100 else None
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
        text = " ".join(unicodedata.normalize("NFKC", text).split())
        # Spreadsheets have a million of these, and dateutil would take most of the loading time.
        if plain := _ALL_DIGITS.fullmatch(text):
            day, month = self._day_and_month(*plain.group(1, 2, 3))
            hour, minute, second = (int(part or 0) for part in plain.group(5, 6, 7))
            moment = datetime(int(plain[4]), int(month), int(day), hour, minute, second)  # noqa: DTZ001
            return self._date(moment, "second" if plain[7] else "minute" if plain[5] else "day")
        if (found := RELATIVE.search(text)) and all(
            map(_AROUND_RELATIVE.fullmatch, (text[: found.start()], text[found.end() :]))
        ):
            return self._relative(found)
        text = _FILLER.sub("", text).strip()
        # dateutil would swap a day and month that do not fit, so it gets the month by name.
        if match := _YEAR_FIRST.match(text):
            year, month, day, clock = match.groups()
        elif match := _YEAR_LAST.match(text):
            day, month = self._day_and_month(*match.group(1, 2, 3))
            year, clock = match.group(4, 5)
        if match:
            calendar_day = datetime.strptime(  # noqa: DTZ007
                f"{day} {month} {year}", "%d %m %Y" if len(year) == 4 else "%d %m %y"
            )
            text = f"{calendar_day:%d %b %Y} {clock.removeprefix('T')}"
        moment = self._parser.parse(text, default=_NO_YEAR, tzinfos=_zone_offset)
        if moment.year == _NO_YEAR.year:
            return None
        is_month = re.fullmatch(r"\D*\d{4}\D*|\d{4}[-/]\d\d?|\d\d?[/.]\d{4}", text)
        return self._date(moment, "month" if is_month else _precision(text))

    def _day_and_month(self, first: str, separator: str, second: str) -> tuple[str, str]:
        is_month_first = separator != "." and first != second and self._order == "mdy"
        return (second, first) if is_month_first else (first, second)

    def _relative(self, found: re.Match[str]) -> Date:
        moment = datetime.now(self._zone).replace(tzinfo=None, microsecond=0)
        precision = "minute"
        if day := (found["day"] or "").lower():
            # A page that names the weekday would have said "today" for today.
            days = (moment.weekday() - _WEEKDAYS.get(day, 0)) % 7 or 7
            moment, precision = moment - timedelta(_DAYS_BACK.get(day, days)), "day"
        for amount in re.findall(_AMOUNT, found["after"] or found["before"] or "", re.I):
            count, word = re.findall(r"\d+|[^\d ]+", amount)
            unit = next(unit for unit, words in _UNITS.items() if re.fullmatch(words, word, re.I))
            moment -= relativedelta(**{f"{unit}s": int(count) if count.isdigit() else 1})  # type: ignore[arg-type]
            precision = "minute" if unit == "second" else unit
        if found["hour"] and precision == "day":
            moment, precision = datetime.combine(moment, time_of(found)), "minute"
        return self._date(moment, precision, is_relative=True)


def time_of(clock: re.Match[str]) -> time:
    """The time in a match of `CLOCK`. Raises ValueError if there is no such time."""
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p")
    return time(hour, int(clock["minute"]), int(clock["second"] or 0))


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
