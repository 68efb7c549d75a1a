"""Times loading each file format into Postgres, against pandas' readers with `to_sql`."""

import csv
import json
import os
import re
import sys
import time
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from benchmarks import harness
from db.connection import connect, execute, sqlalchemy_url

Rows = list[dict[str, Any]]

SIZES = (50_000, 200_000)


def write_csv(rows: Rows, path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write_csv_without_ids(rows: Rows, path: Path) -> None:
    ids = ("comment_id", "parent_id")
    write_csv([{key: row[key] for key in row if key not in ids} for row in rows], path)


def write_reddit_dump(rows: Rows, path: Path) -> None:
    """Each object has the seventy keys of a real dump's, most of which are not read."""
    unread = {f"unread_key_{n}": (None, False, 0, "text")[n % 4] for n in range(55)}
    usual = {"subreddit_id": "t5_2", "is_submitter": False, "edited": False, "stickied": False}
    usual |= {"score": 1, "controversiality": 0, "distinguished": None}
    things = [
        {
            "subreddit": row["outlet"],
            "link_id": f"t3_{row['thread_id']}",
            "id": row["comment_id"],
            "parent_id": row.get("parent_id") and f"t1_{row['parent_id']}",
            "author": row.get("author"),
            "created_utc": 1_500_000_000 + number,
            "permalink": f"/r/{row['outlet']}/comments/{row['thread_id']}/a/{row['comment_id']}/",
            "body": row["text"],
            **usual,
            **unread,
        }
        for number, row in enumerate(rows)
    ]
    write_json_lines(things, path)


def write_json_lines(rows: Rows, path: Path) -> None:
    from backports import zstd

    with (zstd.open if path.suffix == ".zst" else open)(path, "wt") as file:
        file.writelines(f"{json.dumps(row)}\n" for row in rows)


def write_json(rows: Rows, path: Path) -> None:
    path.write_text(json.dumps(rows))


def write_parquet(rows: Rows, path: Path) -> None:
    import pandas

    pandas.DataFrame(rows).to_parquet(path)


def write_xlsx(rows: Rows, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()
    sheet.append(list(rows[0]))
    for row in rows:
        sheet.append([cell and ILLEGAL_CHARACTERS_RE.sub("", cell) for cell in row.values()])
    workbook.save(path)


def write_xlsx_as_excel_does(rows: Rows, path: Path) -> None:
    """Puts the texts in a table that the cells point to."""
    import xlsxwriter

    as_typed = {"strings_to_urls": False, "strings_to_formulas": False}
    with xlsxwriter.Workbook(path, as_typed) as workbook:
        sheet = workbook.add_worksheet()
        for number, cells in enumerate([rows[0], *(row.values() for row in rows)]):
            sheet.write_row(number, 0, list(cells))


def write_stack_exchange(rows: Rows, path: Path) -> None:
    names = {"Id": "comment_id", "PostId": "thread_id", "UserId": "author"}
    names |= {"CreationDate": "created_at", "Text": "text"}
    with path.open("w") as file:
        file.write("<comments>\n")
        for row in rows:
            values = {name: _printable(row.get(field)) for name, field in names.items()}
            file.write(f"<row {' '.join(f'{n}={quoteattr(v)}' for n, v in values.items())} />\n")
        file.write("</comments>\n")


def write_wordpress(rows: Rows, path: Path) -> None:
    names = {"id": "comment_id", "parent": "parent_id", "author": "author"}
    names |= {"date": "created_at", "content": "text"}
    with path.open("w") as file:
        file.write('<rss xmlns:wp="http://wordpress.org/export/1.2/"><channel>')
        for thread, comments in groupby(rows, lambda row: row.get("thread_id")):
            file.write(f"<item><link>https://blog.example/{thread}</link>")
            for row in comments:
                fields = (
                    f"<wp:comment_{name}>{escape(_printable(row.get(field)))}</wp:comment_{name}>"
                    for name, field in names.items()
                )
                file.write(f"<wp:comment>{''.join(fields)}</wp:comment>\n")
            file.write("</item>")
        file.write("</channel></rss>")


def _printable(text: str | None) -> str:
    return re.sub("[\0-\x08\x0b-\x1f\ufffe\uffff]", "", text or "")


# Each file has its writer, and the reader of pandas with its arguments.
FILES: dict[str, tuple[Callable[[Rows, Path], None], str, dict[str, Any]]] = {
    "comments.csv": (write_csv, "read_csv", {}),
    "without_ids.csv": (write_csv_without_ids, "read_csv", {}),
    "reddit.jsonl": (write_reddit_dump, "read_json", {"lines": True}),
    "comments.jsonl": (write_json_lines, "read_json", {"lines": True}),
    "comments.jsonl.zst": (write_json_lines, "read_json", {"lines": True}),
    "comments.json": (write_json, "read_json", {}),
    "comments.parquet": (write_parquet, "read_parquet", {}),
    "comments.xlsx": (write_xlsx, "read_excel", {}),
    "shared_texts.xlsx": (write_xlsx_as_excel_does, "read_excel", {}),
    "Comments.xml": (write_stack_exchange, "read_xml", {}),
    "wordpress.xml": (write_wordpress, "read_xml", {"xpath": "//*[local-name()='comment']"}),
}


def with_belowline(path: Path, url: str) -> float:
    from analysis.text.placeholders import is_placeholder
    from crawlers.ingest.file_loader import load
    from crawlers.records.sources import Source
    from db.queries import sources
    from db.secret import Pseudonyms

    with connect(url) as connection:
        run = execute(connection, "INSERT INTO runs (flow) VALUES ('collect') RETURNING id")
        read_id = sources.begin(connection, run.scalar_one(), "file", "file", False)
        source, pseudonyms = Source.model_validate({"path": path}), Pseudonyms("key")
        _, seconds = harness.timed(
            lambda: load(
                connection, read_id, "file", source, pseudonyms, is_placeholder, lambda _: None
            )
        )
    return seconds


def with_pandas(path: Path, url: str) -> float:
    """It neither merges with earlier rows nor pseudonymises."""
    import pandas
    import sqlalchemy
    from backports import zstd

    _, reader, options = FILES[path.name]
    start = time.perf_counter()
    frame = getattr(pandas, reader)(zstd.open(path) if path.suffix == ".zst" else path, **options)
    frame.to_sql("frame", sqlalchemy.create_engine(sqlalchemy_url(url)), chunksize=10_000)
    return time.perf_counter() - start


def measure(way: str, path: Path, url: str) -> harness.Cost:
    """Loads into empty tables, in a process of its own. Starting Python is not timed."""
    with connect(url) as connection:
        execute(connection, "TRUNCATE raw_comments, source_runs CASCADE")
        execute(connection, "DROP TABLE IF EXISTS public.frame")
        connection.commit()
    os.environ["BELOWLINE_DATABASE_URL"] = url
    command = [sys.executable, "-m", "benchmarks.files", "--measure", way, str(path)]
    cost = harness.cost_of(command, Path(__file__).parents[1])
    return cost._replace(seconds=float(path.with_name("seconds").read_text()))


def with_all_columns(rows: Rows) -> Rows:
    columns = list(dict.fromkeys(key for row in rows for key in row if key != "labels"))
    return [{column: row.get(column) for column in columns} for row in rows]


def main() -> None:
    from db.schema.migrations import migrate
    from flows.project.folder import Project

    rows = with_all_columns(harness.read_rows(harness.data_file(__doc__))[: max(SIZES)])
    sizes = [len(rows) * size // max(SIZES) for size in SIZES]
    results = []
    with harness.scratch() as folder, Project(folder).database() as url:
        with connect(url) as connection:
            migrate(connection)
        for name, (write, _, _) in FILES.items():
            for size in sizes:
                write(rows[:size], folder / name)
                ours, theirs = (measure(way, folder / name, url) for way in WAYS)
                speeds = (round(size / cost.seconds) for cost in (ours, theirs))
                results.append((name, size, *speeds, ours.gigabytes, theirs.gigabytes))
    harness.report(
        f"Into Postgres, at a load average of {os.getloadavg()[1]:.1f}",
        ["file", "rows", "rows a second", "with pandas", "peak GB", "with pandas"],
        *results,
    )


WAYS = {"belowline": with_belowline, "pandas": with_pandas}

if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        file = Path(sys.argv[3])
        taken = WAYS[sys.argv[2]](file, os.environ["BELOWLINE_DATABASE_URL"])
        file.with_name("seconds").write_text(str(taken))
    else:
        main()
