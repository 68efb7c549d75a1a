"""An id is believed only with a look at what it names."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from openpyxl import Workbook

from belowline.cli.forget import forget
from crawlers.ingest import sink
from flows.project.folder import Project
from tests.support.exports import BARE, SIGNED, collect_quickly, month, save
from tests.support.projects import add

SHAPES = {"signed": SIGNED, "bare": BARE}
shapes = pytest.mark.parametrize("columns", SHAPES.values(), ids=SHAPES)


def save_workbook(path, *sheets):
    workbook = Workbook(write_only=True)
    for rows in sheets:
        sheet = workbook.create_sheet()
        for cells in [rows[0], *(row.values() for row in rows)]:
            sheet.append(list(cells))
    workbook.save(path)
    return path


def collect(project, path, **given):
    add(str(path), given)
    if "retention_days" in (project.folder / "belowline.toml").read_text():
        project.collect()
    else:
        with Project.current().connection() as connection:
            collect_quickly(connection)
    return project.value("SELECT count(*) FROM comments")


@shapes
def test_a_file_is_replaced_by_other_comments_under_the_same_ids(project, columns):
    path = project.folder / "export.csv"
    collect(project, save(path, month("Jan"), columns))
    project.sql("INSERT INTO labels (comment_id, classifier, label) VALUES (1, 'tone', 'rude')")
    february = month("Feb", day="2024-02-05")
    assert collect(project, save(path, february, columns)) == 60
    assert project.sql("SELECT text FROM comments JOIN labels ON id = comment_id") == [
        ("Jan says 1",)
    ]
    forget(*(("Jan 2", None) if "author" in columns else (None, 2)), None, is_confirmed=True)
    assert collect(project, save(path, february[::-1], columns)) == 59
    assert project.sql("SELECT text FROM comments WHERE external_id = '2'") == [("Feb says 2",)]
    assert project.sql("TABLE comment_edits") == []


@shapes
def test_two_sources_of_one_outlet_each_count_from_one(project, columns):
    collect(project, save(project.folder / "a.csv", month("Jan"), columns), outlet="gazette")
    second = save(project.folder / "b.csv", month("Feb", day="2024-02-05"), columns)
    assert collect(project, second, outlet="gazette") == 60


def test_expired_ids_keep_no_new_comment_out(project):
    path = save(project.folder / "export.csv", old := month("Jan", day="2020-01-05"))
    project.configure(retention_days=365, export={"path": "export.csv"})
    assert collect(project, path) == 0
    yesterday = f"{datetime.now(UTC) - timedelta(days=1):%F}"
    assert collect(project, save(path, month("Jan", range(1, 41), yesterday))) == 40
    assert collect(project, save(path, old)) == 40
    assert project.counts() == (0, 0, 0, 30, 0)


@shapes
def test_a_typo_is_corrected_in_one_of_two_files(project, columns):
    folder, january = project.folder / "exports", month("Jan")
    save(folder / "jan.csv", january, columns)
    collect(project, folder)
    save(folder / "feb.csv", february := month("Feb", day="2024-02-05"), columns)
    assert collect(project, folder) == 60
    for name, rows in {"jan.csv": january, "feb.csv": february}.items():
        rows[4]["text"] = f"Other words in {name}"
        save(folder / name, rows, columns)
        collect(project, folder)
        assert project.counts() == (0, 1, 59, 0, 0)
    assert project.sql(
        "SELECT e.text, c.text FROM comment_edits e JOIN comments c ON id = comment_id ORDER BY id"
    ) == [("Jan says 5", "Other words in jan.csv"), ("Feb says 5", "Other words in feb.csv")]


@shapes
@pytest.mark.parametrize("batch_rows", [4, 100])
def test_files_that_count_down_keep_their_replies_apart(project, monkeypatch, columns, batch_rows):
    monkeypatch.setattr(sink, "BATCH_ROWS", batch_rows)
    for name, day in {"Jan": "2024-01-05", "Feb": "2024-02-05"}.items():
        rows = [row | {"parent": row["id"] // 2} for row in month(name, range(10, 0, -1), day)]
        save(project.folder / f"exports/{name}.csv", rows, (*columns, "parent"))
    assert collect(project, project.folder / "exports") == 20
    assert set(
        project.sql("SELECT c.text, p.text FROM comments c JOIN comments p ON p.id = c.parent_id")
    ) == {(f"{m} says {n}", f"{m} says {n // 2}") for m in ("Jan", "Feb") for n in range(2, 11)}


@pytest.mark.parametrize("columns", [("url", *SIGNED), BARE], ids=SHAPES)
def test_ids_start_again_in_each_thread(project, columns):
    def threads(count):
        return [
            row | {"url": f"https://forum.example/{n}", "parent": row["id"] - 1}
            for n in range(count)
            for row in month(f"Thread {n}", [1, 2, 3], f"2024-03-1{n}")
        ]

    path = project.folder / "threads.csv"
    assert collect(project, save(path, threads(2), (*columns, "parent"))) == 6
    assert collect(project, save(path, threads(4), (*columns, "parent"))) == 12
    assert project.counts() == (6, 0, 6, 0, 0)
    assert project.sql(
        """SELECT count(*), bool_and(left(c.text, 8) = left(p.text, 8))
           FROM comments c JOIN comments p ON p.id = c.parent_id"""
    ) == [(8, True)]


def test_sheets_each_count_from_one_and_a_common_text_is_kept_in_each(project):
    sheets = [
        [{"id": 1, "text": "Good"}, *({"id": n, "text": f"{name} {n}"} for n in (2, 3, 4))]
        for name in ("May", "June")
    ]
    assert collect(project, save_workbook(project.folder / "a.xlsx", *sheets)) == 8


@shapes
def test_a_renamed_file_and_its_workbook_are_the_same_comments(project, columns):
    rows = [{name: row[name] for name in columns} for row in month("Jan")]
    collect(project, path := save(project.folder / "export.csv", rows, columns))
    assert collect(project, path.rename(project.folder / "january.csv")) == 30
    assert "export.csv" not in (project.folder / "belowline.toml").read_text()
    assert collect(project, save_workbook(project.folder / "copy.xlsx", rows)) == 30
    other = save(project.folder / "herald.csv", month("Herald"), columns)
    assert collect(project, other) == 60
    assert project.sql("SELECT outlet, count(*) FROM comments GROUP BY 1 ORDER BY 1") == [
        ("export", 30),
        ("herald", 30),
    ]


def test_an_export_is_known_behind_many_newer_rows(project):
    rows = [{"id": n, "text": f"Remark {n}"} for n in range(4000)]
    collect(project, save(project.folder / "old.csv", rows[:200], BARE))
    assert collect(project, save(project.folder / "new.csv", rows[::-1], BARE)) == 4000


@pytest.mark.parametrize(
    ("change", "comments"),
    [
        ({"text": "Wholly other words"}, 30),
        ({"author": "Renamed"}, 30),
        ({"text": "Jan says 10, I think", "date": "2024-06-01 12:00:00"}, 30),
        ({"date": "2024-06-01 12:00:00"}, 30),
        ({"text": "[removed]", "author": "Moderator"}, 30),
        ({"text": "Wholly other words", "author": "Another"}, 31),
        ({"text": "Wholly other words", "date": "2024-06-01 12:00:00"}, 31),
        ({"author": "Another", "date": "2024-06-01 12:00:00"}, 31),
    ],
    ids=str,
)
def test_one_difference_is_an_edit_and_two_are_another_comment(project, change, comments):
    collect(project, path := save(project.folder / "export.csv", rows := month("Jan")))
    rows[9] |= change
    assert collect(project, save(path, rows)) == comments


@pytest.mark.parametrize(
    ("text", "edited", "comments"),
    [("[deleted]", range(30), 30), ("{} (edited)", range(20), 30), ("Other {}", range(20, 30), 40)],
    ids=["all deleted", "most edited", "the end replaced"],
)
def test_without_authors_and_dates_the_other_rows_decide(project, text, edited, comments):
    path, rows = project.folder / "export.csv", month("Jan")
    collect(project, save(path, rows, BARE))
    for n in edited:
        rows[n]["text"] = text.format(rows[n]["text"] if "edited" in text else f"r{n}")
    assert collect(project, save(path, rows, BARE)) == comments


def test_another_reading_of_an_unchanged_file_adds_nothing(project):
    rows = [{"id": n, "text": f"Title {n}", "opinion": f"I think {n * 7}"} for n in range(9)]
    collect(project, path := save(project.folder / "survey.csv", rows, list(rows[0])))
    assert collect(project, path, columns={"text": "opinion"}) == 9
    assert project.value("SELECT text FROM comments WHERE id = 2") == "I think 7"


def test_a_review_with_a_unique_id_may_get_the_date_of_its_edit(project):
    rows = [row | {"id": f"3fa9c1d2-7b4e-4c1a-{row['id']:04}"} for row in month("Jan")]
    collect(project, path := save(project.folder / "reviews.csv", rows))
    rows[0] |= {"date": "2024-06-01 12:00:00", "text": "The update has fixed it."}
    assert collect(project, save(path, rows)) == 30


def test_a_comment_is_edited_in_an_export_that_is_numbered_anew(project):
    collect(project, path := save(project.folder / "export.csv", rows := month("Jan")))
    rows[9]["text"] += ", I think"
    rows = [row | {"id": n} for n, row in enumerate([*month("Feb", [1], "2024-02-05"), *rows], 1)]
    collect(project, save(path, rows))
    assert project.counts() == (1, 1, 29, 0, 0)


def lines(*rows):
    return "\n".join(rows) + "\n"


def survey(seed, has_authors):
    rng = random.Random(seed)
    answers = ["No" if rng.random() < 0.7 else f"{seed} {rng.random()}" for _ in range(30)]
    return [f"{n},{f'{seed} {n}' * has_authors},{text}" for n, text in enumerate(answers, 1)]


BUS = ["1,,The bus is late agian today", "2,,Fix the road", "3,,More trees"]
POOL = ["1,,The pool is closed", "2,,Too much noise", "3,,Nice market"]
TWELVE = [f"{n},,This is remark {n} of many" for n in range(1, 13)]
SIGNED_TWELVE = [row.replace(",,", f",Reader {n},") for n, row in enumerate(TWELVE)]


@pytest.mark.parametrize(
    ("before", "after", "comments"),
    [
        pytest.param(
            ["1,Ann,Thanks", "2,Bo,Thanks", "3,Cy,Late"],
            ["1,Di,Thanks", "2,Ed,Thanks", "3,Fay,Loud"],
            6,
            id="others say thanks",
        ),
        pytest.param(survey("May", True), survey("June", True), 60, id="most people say no"),
        pytest.param(survey("May", False), survey("June", False), 60, id="most answers are no"),
        pytest.param(BUS, [*POOL, BUS[0].replace("agian", "again"), *BUS[1:]], 6, id="prepended"),
        pytest.param(BUS, [*BUS, *POOL], 6, id="appended"),
        pytest.param(TWELVE, [*POOL, *TWELVE[3:]], 15, id="a quarter replaced"),
        pytest.param(TWELVE, POOL[:1], 13, id="a month with one comment"),
        pytest.param(TWELVE, [f"{row} (translated)" for row in TWELVE], 12, id="all added to"),
        pytest.param(
            TWELVE,
            [row.replace("remark", "remrak") for row in TWELVE[4:6]] + ["13,,A new one"],
            13,
            id="two typos by themselves",
        ),
        pytest.param(
            SIGNED_TWELVE,
            [*SIGNED_TWELVE[:10], "11,Reader 10,Taken back", "12,Reader 11,Never mind"],
            12,
            id="the last two rewritten by their authors",
        ),
    ],
)
def test_files_without_dates(project, before, after, comments):
    path = project.folder / "export.csv"
    for rows in (before, after):
        path.write_text(lines("id,author,text", *rows))
        count = collect(project, path)
    assert count == comments
    first_word = before[0].split(",")[2][:7]
    assert project.value("SELECT text FROM comments WHERE id = 1").startswith(first_word)


def test_a_few_brief_texts_make_no_copy(project):
    for name, own in {"astra": ["Nice pool", "Too loud"], "bristol": ["Dirty", "Rude"]}.items():
        (path := project.folder / f"{name}.csv").write_text(
            lines("text", "Good", "Great", "Excellent", *own)
        )
        count = collect(project, path)
    assert (count, project.value("SELECT count(DISTINCT outlet) FROM comments")) == (10, 2)


def test_the_id_of_an_erased_last_row_may_pass_to_a_new_comment(project):
    (path := project.folder / "export.csv").write_text(lines("id,author,text", *BUS))
    collect(project, path)
    forget(None, 3, None, is_confirmed=True)
    path.write_text(lines("id,author,text", *BUS[:2], POOL[2]))
    assert collect(project, path) == 3


def test_an_erased_comment_stays_out_when_edited_and_numbered_anew(project):
    collect(project, path := save(project.folder / "export.csv", rows := month("Jan")))
    forget(None, 10, None, is_confirmed=True)
    rows[9]["text"] += ", I think"
    assert collect(project, save(path, [row | {"id": row["id"] + 5} for row in rows])) == 29
