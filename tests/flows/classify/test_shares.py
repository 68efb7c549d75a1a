"""Shares in groups: through the view, the functions, the command and the queue."""

import json

import numpy as np
import psycopg
import pytest

from belowline.cli.classifiers import shares
from benchmarks.coverage import Study
from db.connection import connect
from db.errors import BelowlineError
from tests.support.comments import rude_or_not, unlabelled

GIVE = """INSERT INTO labels (comment_id, classifier, label, chance)
          SELECT id, 'abuse', extra ->> 'truth', {} FROM comments WHERE {}"""
RUDE = """SELECT share, low, high, labelled, reason FROM prevalence
          WHERE label = 'rude' AND (outlet, month::text) = (%s, %s)"""
TRUTH = "SELECT avg((extra ->> 'truth' = 'rude')::int)::float8 FROM comments WHERE {}"


def month(outlet, number, count, start, share, noise=0.1):
    rows = unlabelled(rude_or_not(count, start, share, noise))
    for row in rows:
        row["created_at"] = row["created_at"].replace("-05-", f"-0{number}-")
        row |= {"outlet": outlet, "section": "sport" if int(row["comment_id"]) % 2 else "politics"}
    return rows


# The classifier errs far more in one outlet, and the other gets ruder.
ROWS = month("calm", 1, 500, 0, 0.05, noise=0.3) + month("calm", 2, 500, 500, 0.05, noise=0.3)
ROWS += month("loud", 1, 1000, 1000, 0.3) + month("loud", 2, 1000, 2000, 0.6)


@pytest.fixture
def project(project):
    project.write(ROWS)
    project.ask("outlet", enabled=False)
    project.collect()
    return project


def printed(capsys, by, **options):
    capsys.readouterr()
    shares("abuse", by, **{"differences": False, "trend": False} | options, output="jsonl")
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    return [row for row in rows if row["label"] == "rude"]


def test_each_group_is_corrected_by_its_own_labels_and_new_comments_ask_for_theirs(project, capsys):
    project.sql(GIVE.format("NULL", "abs(hashint8extended(id, 3)) % 5 = 0"))
    project.classify()
    for row in printed(capsys, "outlet, Month"):
        where = f"outlet = '{row['outlet']}' AND date_trunc('month', created_at) = '{row['month']}'"
        assert row["low"] < project.value(TRUTH.format(where)) < row["high"] < row["low"] + 0.2
        [(stored, *_)] = project.sql(RUDE, row["outlet"], row["month"])
        assert stored == pytest.approx(row["share"])
    assert [row["section"] for row in printed(capsys, "section")] == ["politics", "sport"]
    assert len(printed(capsys, "outlet,section,extra.section")) == 4
    assert [row["topic"] for row in printed(capsys, "topic")] == [None]
    [gap] = printed(capsys, "outlet", differences=True)
    assert (gap["outlet"], gap["other_outlet"]) == ("calm", "loud")
    assert gap["low"] < -0.4 < gap["high"] < -0.3
    calm, loud = printed(capsys, "outlet,month", trend=True)
    assert calm["low"] < 0 < calm["high"] and 0 < loud["low"] < loud["change_per_year"]
    [overall] = printed(capsys, "")
    mean = "SELECT avg(value) FROM corrected_labels WHERE label = 'rude'"
    assert project.value(mean) == pytest.approx(overall["share"])
    assert project.value("SELECT avg(chance) FROM random_labels") == pytest.approx(0.2, abs=0.03)
    for classifier, by, cause in [("abuse", "colour'", "grouped by"), ("outlet", "", "has shares")]:
        with pytest.raises(BelowlineError, match=cause):
            shares(classifier, by, False, False, "table")

    # A new month, and many more comments in an old one.
    project.write(ROWS + month("calm", 3, 300, 3000, 0.5) + month("calm", 2, 100, 3300, 0.5))
    project.collect()
    project.classify()
    assert project.sql(RUDE, "calm", "2024-03-01") == [
        (None, None, None, 0, "It needs 10 more random labels.")
    ]
    assert (
        "17 per cent of its comments had no chance"
        in project.sql(RUDE, "calm", "2024-02-01")[0][-1]
    )
    assert project.sql(RUDE, "loud", "2024-02-01")[0][0] > 0.5
    assert project.value("SELECT count(*) - count(value) FROM corrected_labels") == 2 * 400
    project.sql("UPDATE labels SET label = upper(label) WHERE comment_id < 50")
    project.classify()
    assert project.sql(RUDE, "calm", "2024-02-01")[0][0] is None
    offered = "id IN (SELECT comment_id FROM label_queue WHERE picked_as = 'random')"
    project.sql(GIVE.format("NULL", offered))
    project.classify()
    assert project.value("SELECT count(reason) FROM prevalence") == 0
    [overall] = printed(capsys, "none")
    assert overall["low"] < project.value(TRUTH.format("true")) < overall["high"]


def test_chosen_labels_give_no_share_unless_their_chances_are_stated(project):
    chance = "CASE WHEN text ~ 'idiot' THEN 0.6 ELSE 0.1 END"
    drawn = f"abs(hashint8extended(id, 2)) % 100 < 100 * {chance}"
    project.sql(GIVE.format("NULL", drawn))
    project.classify()
    [(share, reason)] = project.sql("SELECT DISTINCT share, reason FROM prevalence")
    assert share is None and "no random sample" in reason
    assert "`abuse` has labels that are no random sample" in project.night().attention[0]
    assert project.value("SELECT count(value) FROM corrected_labels") == 0

    project.sql("DELETE FROM labels")
    project.sql(GIVE.format(chance, drawn))
    project.classify()
    [(low, high)] = project.sql("SELECT low, high FROM shares('abuse') WHERE label = 'rude'")
    assert low < project.value(TRUTH.format("true")) < high < low + 0.1
    assert (
        project.value("SELECT count(*) FROM shares('abuse', 'thread') WHERE reason ~ 'diff'") == 0
    )
    with pytest.raises(psycopg.errors.CheckViolation):
        project.sql("UPDATE labels SET chance = 60")


def test_draws_that_fall_on_picked_comments_take_their_labels(project):
    project.sql(GIVE.format("NULL", "text ~ 'idiot'"))
    project.sql("UPDATE labels SET picked_as = 'informative'")
    offered = "id IN (SELECT comment_id FROM label_queue WHERE picked_as = 'random')"
    project.classify()
    for _ in range(3):
        project.sql(GIVE.format("NULL", offered))
        project.classify()
    has_word = "SELECT avg((text ~ 'idiot')::int)::float8 FROM comments"
    among_random = project.value(f"{has_word} JOIN random_labels ON comment_id = id")
    assert among_random == pytest.approx(project.value(has_word), abs=0.06)
    share = project.value("SELECT share FROM shares('abuse') WHERE label = 'rude'")
    assert share == pytest.approx(project.value(TRUTH.format("true")), abs=0.06)


def test_whole_threads_and_the_start_of_a_file_are_no_sample_and_all_labels_are_exact(project):
    whole_threads = "outlet = 'loud' AND abs(hashint8(thread_id)) % 12 = 0"
    project.sql(GIVE.format("NULL", f"id <= 500 OR ({whole_threads})"))
    project.classify()
    truth = project.value(TRUTH.format("id <= 500"))
    assert project.sql(RUDE, "calm", "2024-01-01") == [(truth, truth, truth, 500, None)]
    reasons = dict(project.sql("SELECT keys ->> 'outlet', reason FROM shares('abuse', 'outlet')"))
    assert "50 per cent of its comments had no chance" in reasons["calm"] and reasons["loud"]
    loud = "SELECT count(value) FROM corrected_labels WHERE comment_id > 1000"
    assert project.value(loud) == 0


def test_intervals_hold_in_a_small_study(project):
    with connect(project.database_url) as connection:
        study = Study(connection, [row["truth"] for row in ROWS], ["bag_of_words"])
        even, by_outlet = (study.run(200, is_stratified, 12) for is_stratified in (False, True))
    # One draw's intervals fail together, so 24 draws can fall well short of 0.95 by chance.
    least = {"shares": 0.92, "differences": 0.85, "trends": 0.88, "scores": 0.85}
    for name, share in least.items():
        assert np.mean(even[name] + by_outlet[name]) >= share, name
    assert np.mean(even["proofs that fail"] + by_outlet["proofs that fail"]) <= 0.05
    assert len(even["shares"]) > 150 and not any(even["withheld"] + by_outlet["withheld"])


def test_the_answers_are_worked_out_once_however_few_the_strata_are(project):
    from flows.classify.shares import update_chances

    project.sql(GIVE.format("NULL", "outlet = 'calm' AND created_at < '2024-02-01'"))
    with connect(project.database_url) as connection:
        connection.exec_driver_sql("ANALYZE labels")
        update_chances(connection, "abuse", 1)
        plan = connection.exec_driver_sql(
            "EXPLAIN (ANALYZE) SELECT * FROM random_labels WHERE classifier = 'abuse'"
        ).scalars()
        [step] = [line for line in plan if "Unique" in line]
    assert "loops=1)" in step
