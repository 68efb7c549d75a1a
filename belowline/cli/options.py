"""Arguments and options that several commands take."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from crawlers.spiders.platforms import PLATFORMS


class Format(StrEnum):
    table = "table"
    csv = "csv"
    jsonl = "jsonl"


FormatOption = Annotated[Format, Option("--format", help="How to print the rows.")]
Outlet = Annotated[str | None, Option(help="The outlet of rows that name none.")]
Columns = Annotated[
    list[str] | None, Option("--column", metavar="FIELD=NAME", help="As in text=Body. Repeatable.")
]
KeepColumns = Annotated[
    list[str] | None,
    Option("--keep", metavar="NAME", help="Keep this column in `extra`, whatever it holds."),
]
DateOrder = Annotated[str | None, Option(metavar="dmy|mdy", help="How to read 02/05/2019.")]
Classifier = Annotated[str, Argument(help="Its name, such as outlet or label.")]
Count = Annotated[int, Option("--limit", "-k", min=1, max=10_000, help="How many to show.")]

DAY = ["%Y-%m-%d"]
Encoding = Annotated[str | None, Option(help="The file's encoding, as in cp1251.")]
Since = Annotated[datetime | None, Option(formats=DAY, help="Only comments from this day on.")]
Until = Annotated[datetime | None, Option(formats=DAY, help="Only comments up to this day's end.")]
Platform = Annotated[
    str | None, Option(help=f"html, {', '.join(PLATFORMS)}; in place of the detected one.")
]
Delay = Annotated[
    float | None, Option("--delay", help="Seconds between requests to a site; at first 1.")
]
Moderation = Annotated[
    bool, Option("--moderation-labels", help="Keep an export's spam and held comments, labelled.")
]
Replace = Annotated[bool, Option("--replace", help="Overwrite what is there.")]
