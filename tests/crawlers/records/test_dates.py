from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlers.records.date_words import RELATIVE
from crawlers.records.dates import DateReader, decide_order
from db.errors import BelowlineError

read = DateReader("UTC", lambda: "dmy").read


@pytest.mark.parametrize(
    ("text", "moment", "precision"),
    [
        ("2020-08-06", "2020-08-06", "day"),
        ("2020-08-06T12:30:15+02:00", "2020-08-06 10:30:15", "second"),
        ("2020-08-06 12:30", "2020-08-06 12:30", "minute"),
        ("2020/8/6", "2020-08-06", "day"),
        ("20200806", "2020-08-06", "day"),
        ("1596717015", "2020-08-06 12:30:15", "second"),
        ("1596717015000", "2020-08-06 12:30:15", "second"),
        ("44049", "2020-08-06", "day"),
        ("06.08.2020, 12:30 Uhr", "2020-08-06 12:30", "minute"),
        ("06.08.2020 12:30:15", "2020-08-06 12:30:15", "second"),
        ("6/8/2020 0:00", "2020-08-06", "minute"),
        ("6/8/20", "2020-08-06", "day"),
        ("6. März 2020 um 12:30 MEZ", "2020-03-06 11:30", "minute"),
        ("Aug 6, 2020 at 1:30 pm", "2020-08-06 13:30", "minute"),
        ("Thu Aug 06 12:30:15 +0000 2020", "2020-08-06 12:30:15", "second"),
        (
            "Thu Aug 06 2020 12:30:15 GMT+0100 (British Summer Time)",
            "2020-08-06 11:30:15",
            "second",
        ),
        ("2020-08-06 12:30 UTC+2", "2020-08-06 10:30", "minute"),
        ("20200806123015", "2020-08-06 12:30:15", "second"),
        ("6 août 2020 à 12:30", "2020-08-06 12:30", "minute"),
        ("6 de agosto de 2020", "2020-08-06", "day"),
        ("Monday, 3 August 2020", "2020-08-03", "day"),
        ("6 Mart 2020", "2020-03-06", "day"),
        ("6 listopada 2020", "2020-11-06", "day"),
        ("Donnerstag, 06.08.2020", "2020-08-06", "day"),
        ("12:30 6/8/2020", "2020-08-06 12:30", "minute"),
        ("1:30 PM · Aug 6, 2020", "2020-08-06 13:30", "minute"),
        ("6/8/2020 01:30:15.5 PM", "2020-08-06 13:30:15.5", "second"),
        ("20200806T123015Z", "2020-08-06 12:30:15", "second"),
        ("2020-08", "2020-08-01", "month"),
        ("August 2020", "2020-08-01", "month"),
    ],
)
def test_spellings(text, moment, precision):
    assert read(text)[:3] == (datetime.fromisoformat(moment).replace(tzinfo=UTC), precision, False)


@pytest.mark.parametrize(
    "text",
    [
        "2020-13-01",
        "2021-02-30",
        "4/15/2019",
        "0000-00-00 00:00:00",
        "soon",
        "nd",
        "12",
        "6 August",
        "2020-08-06 12:30 XYZ",
        "6 Aug 2020 12:30 CST",
        "6 Aug 2020 3:15 in the afternoon",
        "Aug 20",
        "6 8 2020",
        "12:30",
        "3 hours",
        "in 3 days",
    ],
)
def test_what_is_no_date_is_not_guessed(text):
    assert read(text) is None


@pytest.mark.parametrize(
    ("text", "age", "precision"),
    [
        ("vor 3 Stunden", timedelta(hours=3), "hour"),
        ("2 weeks ago (edited)", timedelta(14), "week"),
        ("il y a 5 minutes", timedelta(minutes=5), "minute"),
        ("hace un día", timedelta(1), "day"),
        ("about an hour ago", timedelta(hours=1), "hour"),
        ("1 day, 2 hours ago", timedelta(hours=26), "hour"),
        ("3h ago", timedelta(hours=3), "hour"),
        ("3w ago", timedelta(21), "week"),
        ("hace 5m", timedelta(minutes=5), "minute"),
        ("vor 3 Std.", timedelta(hours=3), "hour"),
        ("un giorno fa", timedelta(1), "day"),
        ("5 часов назад", timedelta(hours=5), "hour"),
        ("dzisiaj", timedelta(0), "day"),
        ("gerade eben", timedelta(0), "minute"),
    ],
)
def test_relative_dates_keep_their_precision(text, age, precision):
    date = read(text)
    assert (date.precision, date.is_relative) == (precision, True)
    assert read(RELATIVE.search(f"Ann {text} Reply")[0]).precision == precision
    assert abs(datetime.now(UTC) - age - date.moment) < timedelta(minutes=1)


def test_a_named_day_is_the_last_such_day():
    today = datetime.now(UTC).date()
    yesterday, monday = read("Yesterday at 3:15 PM"), read("Montag um 09:05 Uhr")
    assert yesterday.moment.isoformat() == f"{today - timedelta(1)}T15:15:00+00:00"
    assert f"{monday.moment:%w %H:%M}" == "1 09:05"
    assert 1 <= (today - monday.moment.date()).days <= 7


def test_the_order_is_decided_by_the_whole_source():
    assert decide_order(["2/5/2019", "15/4/2019"]) == "dmy"
    assert decide_order(["2/5/2019", "4/15/2019"]) == "mdy"
    with pytest.raises(BelowlineError):
        decide_order(["15/4/2019", "4/15/2019"])


@given(st.text("0123456789-/.:T Z+eagoM", max_size=30) | st.text(max_size=30))
def test_any_text_gives_a_moment_in_utc_or_nothing(text):
    date = read(text)
    assert date is None or date.moment.utcoffset() == timedelta(0)
