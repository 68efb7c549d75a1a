import io
import json
from datetime import UTC, datetime
from zipfile import ZipFile

import pytest

from belowline.commands import keeping, models
from belowline.commands.forget import allow_again, forget
from db.errors import BelowlineError
from tests.support.comments import reviews
from tests.support.crawls import article, remarks

SECRET = "xylophone"


def traces(project, word):
    """The tables that hold the word, by way of a backup."""
    keeping.backup(path := project.folder / "backup.zip", replace=True)
    with ZipFile(path) as archive:
        tables = json.loads(archive.read("database.json"))["tables"]
        contents = {t["name"]: archive.read(f"tables/{n}").decode() for n, t in enumerate(tables)}
    contents["report"] = (project.folder / "belowline-report.html").read_text()
    return {name for name, text in contents.items() if word in text or word.encode().hex() in text}


def test_an_author_goes_from_everywhere_and_stays_gone(project, monkeypatch, capsys):
    rows = reviews(700)
    for row in rows[:40:2]:
        row |= {"author": "Ann Example", "text": f"{row['text']} {SECRET} " * 2, "label": "x"}
    for row in rows[:5]:
        row["thread_author"] = "Ann Example"
    rows.append({"author": "Ann Example", "text": SECRET, "created_at": "never"})
    project.night(rows)
    rows[0]["text"] += " edited"
    project.night(rows)
    keeping.snapshot("paper", None, drop=False, output="csv")
    models.pin("outlet", None)
    pseudonym = project.value("SELECT author FROM comments WHERE id = 1")
    assert len(traces(project, SECRET)) >= 8

    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    with pytest.raises(BelowlineError, match="Nothing was erased"):
        forget("ann example", None, None, is_confirmed=False)
    assert "20 comments, 20 labels, 1 rejected row, 1 thread's author" in capsys.readouterr().out
    assert project.value("SELECT count(*) FROM comments") == 700
    forget("ann example", None, None, is_confirmed=True)
    assert traces(project, SECRET) == {"internal.model_chunks", "internal.word_vectors"}
    assert not traces(project, pseudonym)

    newest = project.value("SELECT max(id) FROM models")
    renumbered = [row | {"comment_id": f"new {n}"} for n, row in enumerate(rows[:40:2])]
    assert project.night(rows + renumbered).status == "succeeded"
    assert project.counts()[3] == 41
    assert not traces(project, SECRET) and not traces(project, pseudonym)
    assert project.sql("SELECT count(*), min(id) > %s FROM models WHERE is_current", newest) == [
        (4, True)
    ]
    for table in (
        "comments",
        "predictions",
        "snapshot_paper.comments",
        "snapshot_paper.predictions",
    ):
        assert project.value(f"SELECT count(*) FROM {table}") == 680


def test_a_comment_and_a_source_stay_gone_and_no_model_outlives_its_data(project):
    project.night(rows := reviews(400))
    forget(None, 7, None, is_confirmed=True)
    project.write([rows[6] | {"comment_id": "other"}, *reviews(2, start=400)], "second.jsonl")
    project.night(rows[::-1])
    assert project.sql("SELECT count(*), bool_or(text = %s) FROM comments", rows[6]["text"]) == [
        (401, False)
    ]

    forget(None, None, "comments", is_confirmed=True)
    assert "comments.jsonl" not in (project.folder / "belowline.toml").read_text()
    assert project.night(rows).status == "succeeded"
    assert project.sql("SELECT count(*), (SELECT count(*) FROM threads) FROM comments") == [(2, 1)]
    for table in (
        "model_chunks",
        "word_vectors",
        "comment_vectors",
        "predictions",
        "comment_topics",
    ):
        assert project.value(f"SELECT count(*) FROM internal.{table}") == 0
    assert project.sql("TABLE topics") == []

    allow_again("comments")
    project.night()
    assert project.value("SELECT count(label) FROM predictions") == 401
    with pytest.raises(BelowlineError, match="no such comment"):
        forget(None, 9999, None, is_confirmed=True)


def test_an_erased_comment_stays_gone_when_edited_where_ids_may_be_positions(project, site):
    def night(*comments):
        site.pages["/a"] = article("A", [*remarks(1, 2), *comments])
        project.collect(recrawl=True)
        return project.sql("SELECT text FROM comments WHERE text !~ '^Remark'")

    project.configure(paper={"url": f"{site.url}/a", "delay_seconds": 0})
    assert night(("comment-7", "Ann", "2024-03-02 10:00", "Words that I regret."))
    forget(None, 3, None, is_confirmed=True)
    assert not night(("comment-7", "Ann", "2024-03-02 10:00", "Words that I regret, edited."))
    assert night(("comment-7", "Bo", "2024-03-03 11:00", "Another takes its place."))


def test_retention_erases_by_age_and_retrains_at_most_weekly(project):
    now = {"created_at": datetime.now(UTC).isoformat()}
    rows = reviews(100) + [row | now for row in reviews(300, start=100)]
    project.night(rows)
    settings = project.folder / "belowline.toml"
    settings.write_text(f"retention_days = 30\n{settings.read_text()}")
    trained = "SELECT count(*) FROM models WHERE kind = 'doc2vec'"
    project.night()
    assert (project.value("SELECT count(*) FROM comments"), project.value(trained)) == (300, 2)
    project.sql("UPDATE internal.comments SET created_at = '2001-01-01' WHERE id <= 150")
    project.night(rows[::-1])
    assert (project.value("SELECT count(*) FROM comments"), project.value(trained)) == (250, 2)
    project.sql(
        "UPDATE internal.progress SET revision = revision - 700000 WHERE step = 'retrained at'"
    )
    project.night()
    assert project.value(trained) == 3


def test_a_purged_comment_leaves_snapshots_and_others_can_still_be_deleted(project):
    rows = [
        row | {"author": name} for row, name in zip(reviews(3), ["Ann", "Bo", "Cy"], strict=True)
    ]
    project.write(rows)
    settings = project.folder / "belowline.toml"
    settings.write_text(f"purge_deleted = true\n{settings.read_text()}")
    project.collect()
    keeping.snapshot("paper", None, drop=False, output="csv")
    gone = {"author": None, "text": "[deleted]"}
    project.write([rows[0] | gone, *rows[1:]])
    project.collect()
    forget("Ann", None, None, is_confirmed=True)
    assert project.sql("SELECT id FROM snapshot_paper.comments ORDER BY 1") == [(2,), (3,)]
    project.write([rows[0] | gone, rows[1] | gone, rows[2]])
    project.collect()
    assert project.sql("SELECT id, text IS NULL FROM comments ORDER BY 1") == [
        (2, True),
        (3, False),
    ]
