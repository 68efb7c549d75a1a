"""Identity, edits and accounting, from a file to the views."""

import pytest

from crawlers.ingest import sink
from crawlers.records.rows import RowMaker
from db.errors import BelowlineError
from tests.support.projects import add


def comment(comment_id, text, **fields):
    return {"outlet": "a", "thread_id": "t", "comment_id": comment_id, "text": text} | fields


def test_ids_are_scoped_and_parents_found(project):
    project.night(
        [
            comment(2, "reply", parent_id=1, author="Jo"),
            comment(1, "top", author="Al", thread_author="jo", thread_title="Title"),
            comment(
                1, "other thread", thread_id="u", thread_author="[deleted]", author="[deleted]"
            ),
            comment(2, "other outlet", outlet="b", parent_id=1),
            comment(7, "own parent", outlet="A ", parent_id=7),
            comment(8, "orphan", parent_id=99),
        ]
    )
    assert project.sql(
        """SELECT c.outlet, c.text, parent.text, c.is_thread_author, t.title FROM comments c
           LEFT JOIN comments parent ON parent.id = c.parent_id
           JOIN threads t ON t.id = c.thread_id ORDER BY c.id"""
    ) == [
        ("a", "reply", "top", True, "Title"),
        ("a", "top", None, False, "Title"),
        ("a", "other thread", None, None, None),
        ("b", "other outlet", None, None, None),
        ("a", "own parent", None, None, "Title"),
        ("a", "orphan", None, None, "Title"),
    ]


def test_rows_without_ids_stay_apart_and_a_longer_file_adds_only_the_new(project):
    rows = [{"text": "Great hotel!"}, {"text": "Great hotel!"}, {"text": "Noisy"}]
    project.night(rows)
    project.night([{"text": "First now"}, *rows, {"text": "great hotel"}, {"text": "Great hotel!"}])
    assert project.counts() == (3, 0, 3, 0, 0)
    assert project.sql("SELECT id, duplicate_of FROM comments ORDER BY id") == [
        (1, None), (2, 1), (3, None), (4, None), (5, 1), (6, 1),
    ]  # fmt: skip
    assert (
        project.value("SELECT count(DISTINCT split) FROM comments WHERE text ILIKE 'great%'") == 1
    )


def test_edits_are_kept_and_a_placeholder_erases_nothing(project):
    project.night([comment(1, "same"), comment(2, "same"), comment(3, "kept", author="Jo")])
    project.night(
        [comment(1, "edited"), comment(2, "same"), comment(3, "[removed]"), comment(4, "[deleted]")]
    )
    assert project.counts() == (1, 2, 1, 0, 0)
    query = (
        "SELECT text, duplicate_of, author IS NOT NULL, deleted_at IS NOT NULL FROM comments "
        "ORDER BY id"
    )
    assert project.sql(query) == [
        ("edited", None, False, False),
        ("same", None, False, False),
        ("kept", None, True, True),
        (None, None, False, True),
    ]
    usable = (
        "SELECT id FROM internal.training_comments UNION SELECT id FROM internal.held_out_comments"
    )
    assert sorted(project.sql(usable)) == [(1,), (2,)]

    project.night([comment(1, "same"), comment(3, "kept", author="Jo")])
    assert project.counts() == (0, 2, 0, 0, 0)
    assert project.sql(query)[:3] == [
        ("same", None, False, False),
        ("same", 1, False, False),
        ("kept", None, True, False),
    ]
    assert project.sql("SELECT text FROM comment_edits ORDER BY replaced_at") == [
        ("same",),
        ("edited",),
    ]


@pytest.mark.parametrize("batch_rows", [1, 100])
def test_one_id_twice_in_a_file_settles_on_the_last(project, monkeypatch, batch_rows):
    monkeypatch.setattr(sink, "BATCH_ROWS", batch_rows)
    rows = [comment(1, "pinned"), comment(2, "old"), comment(1, "pinned"), comment(2, "new")]
    project.night(rows)
    assert project.counts() == (2, 1, 0, 1, 0)
    project.night([comment(3, "more"), *rows])
    assert project.counts() == (1, 0, 4, 0, 0)
    assert project.sql("SELECT text FROM comments ORDER BY id") == [
        ("pinned",),
        ("new",),
        ("more",),
    ]


def test_an_older_export_does_not_undo_an_edit(project):
    project.night([comment(1, "old")])
    project.write([comment(1, "new")], "later.jsonl")
    project.night()
    project.night([comment(1, "old"), comment(2, "more")])
    assert project.value("SELECT text FROM comments WHERE id = 1") == "new"


def test_a_relative_date_is_resolved_once(project):
    project.night(
        [comment(1, "a", created_at="3 days ago"), comment(2, "b", created_at="1 year ago")]
    )
    dates = project.sql("SELECT created_at, date_precision FROM comments ORDER BY id")
    project.night(
        [comment(1, "a", created_at="4 days ago"), comment(2, "c", created_at="2 years ago")]
    )
    assert project.counts() == (0, 1, 1, 0, 0)
    assert project.sql("SELECT created_at, date_precision FROM comments ORDER BY id") == dates
    assert [precision for _, precision in dates] == ["day", "year"]


def test_labels_come_from_files_and_from_sql(project):
    project.night([comment(1, "a", label="spam", labels={"toxic": 0}, split="test")])
    project.sql("INSERT INTO labels (comment_id, classifier, label) VALUES (1, 'toxic', 'no')")
    project.sql("UPDATE labels SET label = '1' WHERE origin = 'person'")
    project.sql("DELETE FROM labels WHERE classifier = 'label'")
    assert project.sql("SELECT label, origin FROM labels ORDER BY 2") == [
        ("0", "file"),
        ("1", "person"),
    ]
    assert project.value("SELECT split FROM comments") == "test"


def everything_in(project, schema):
    relations = project.sql(
        "SELECT table_name FROM information_schema.tables WHERE table_schema = %s", schema
    )
    return repr(
        [project.sql(f"SELECT t::text FROM {schema}.{name} t") for (name,) in relations]
    ).lower()


def test_no_name_address_or_key_is_where_it_should_not_be(project):
    people = {
        "author": "Planted Author",
        "thread_author": "Planted Author",
        "email": "planted@x.example",
    }
    text = "ask @hidden_name or hidden@x.example"
    project.night(
        [
            comment(1, text, title=text, thread_title=text, note={"a": [text]}, **people),
            comment(2, text, created_at=text, **people),
            '{"author": "Planted Author", "text": "cut o',
        ]
    )
    key = (project.folder / ".belowline/secret.key").read_text()
    public, internal = everything_in(project, "public"), everything_in(project, "internal")
    assert "[email]" in public and "hidden" not in public
    assert "planted" not in internal and key not in internal
    assert (project.folder / ".belowline/secret.key").stat().st_mode & 0o777 == 0o600


def test_one_setting_keeps_names(project):
    (project.folder / "belowline.toml").write_text("keep_names = true\n")
    project.night([comment(1, "hi @al", author="Jo")])
    assert project.sql("SELECT author, text FROM comments") == [("Jo", "hi @al")]


def test_another_key_is_refused(project, monkeypatch):
    project.night([comment(1, "hi")])
    monkeypatch.setenv("BELOWLINE_SECRET_KEY", "some other key, long enough")
    with pytest.raises(BelowlineError, match="another secret key"):
        project.night()


def test_no_setting_stores_a_comment_twice(project):
    project.night([{"text": "no id", "author": "Jo", "created_at": "2024-05-01 12:00"}])
    path = project.folder / "belowline.toml"
    path.write_text(f'keep_names = true\n{path.read_text()}timezone = "Europe/Berlin"\n')
    project.night()
    assert project.sql("SELECT author, extract(hour FROM created_at) FROM comments") == [("Jo", 10)]

    path.write_text(f'{path.read_text()}outlet = "Gazette"\n')
    assert "stored under the outlet 'comments'" in project.night().attention[0]
    assert project.value("SELECT count(*) FROM comments") == 1


@pytest.mark.parametrize(
    "cut", ["2,two\n", "2,tw", '2,"two\n'], ids=["a line", "half a line", "half a record"]
)
def test_a_file_that_has_grown_is_read_on_from_its_last_end(project, monkeypatch, cut):
    rest = {"2,two\n": "", "2,tw": "o\n", '2,"two\n': 'lines"\n'}[cut]
    path = project.folder / "grows.csv"
    path.write_text(f"id,text\n1,one\n9,\n{cut}")
    add(str(path), {})
    project.night()
    made, make = [], RowMaker.make
    monkeypatch.setattr(
        RowMaker, "make", lambda self, row: made.append(row["id"]) or make(self, row)
    )
    path.write_text(f"{path.read_text()}{rest}3,three\n")
    project.night()
    assert made == {"": ["3"], "o\n": ["1", "9", "2", "3"], 'lines"\n': ["2", "3"]}[rest]
    two = "two\nlines" if "lines" in rest else "two"
    assert project.sql("SELECT text FROM comments ORDER BY id") == [("one",), (two,), ("three",)]
    assert project.counts()[::4] == (1, 1)
