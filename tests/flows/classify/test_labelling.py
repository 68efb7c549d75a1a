"""Where labels come from: rules, SQL and the queue."""

import io

import pytest

from belowline.cli.classifiers import label
from db.queries import rules
from tests.support.comments import rude_or_not, unlabelled

RULES = {
    "insult": {"label": "rude", "where": "text LIKE '%idiot%' OR text ~ 'moron'"},
    "common": {"label": "fine", "where": "text ~ 'word1 '"},
}
ANSWER = "SELECT label, origin FROM internal.answers WHERE classifier = 'abuse' AND comment_id = %s"


@pytest.fixture
def project(project):
    project.write(unlabelled(rude_or_not(600)))
    return project


def test_rules_label_but_measure_nothing_and_people_outrank_them(project, monkeypatch):
    monkeypatch.setattr("flows.classify.lifecycle.MANY_LABELS", 100)
    project.ask("abuse", rules=RULES, otherwise="fine")
    [note] = project.night().attention
    assert "`abuse` is unmeasured" in note
    assert project.value("SELECT count(*) FROM metrics WHERE name = 'accuracy'") == 0
    counts = "SELECT count(label), count(score), count(probability) FROM predictions"
    assert project.sql(counts) == [(600, 600, 0)]
    rude, both = (
        project.value(f"SELECT array_agg(id) FROM comments WHERE text ~ 'idiot|moron' AND {also}")
        for also in ("split = 'train' AND text !~ 'word1 '", "text ~ 'word1 '")
    )
    assert project.sql(ANSWER, both[0]) == []

    project.sql("UPDATE labels SET label = 'fine' WHERE comment_id = %s", rude[0])
    project.sql("INSERT INTO labels VALUES (%s, 'abuse', 'rude')", rude[1])
    project.classify()
    assert project.value("SELECT count(*) FROM models WHERE subject = 'abuse'") == 2
    project.classify(retrain=True)
    assert project.sql(ANSWER, rude[0]) == [("fine", "person")]
    assert project.sql("SELECT conflicts, checked, agreement FROM rules WHERE rule = 'insult'") == [
        (len(both), 2, 0.5)
    ]

    project.ask("abuse", rules={"insult": RULES["insult"]})
    project.night(unlabelled(rude_or_not(700)))
    assert project.value("SELECT count(*) FROM labels WHERE origin = 'rule'") == project.value(
        "SELECT count(*) FROM comments WHERE text ~ 'idiot|moron'"
    )


def test_a_rule_can_only_read_and_only_for_a_while(project, monkeypatch):
    monkeypatch.setattr(rules, "TIME_LIMIT_SECONDS", 1)
    project.collect()
    for condition, cause in {
        "true); DELETE FROM internal.comments; SELECT (1": "multiple commands",
        "nextval('internal.comment_ids') > 0": "read-only",
        "pg_sleep(5) IS NULL": "longer than 1 s",
        "txet ~ 'a'": 'column "txet" does not exist',
    }.items():
        project.ask("abuse", rules={"bad": {"label": "rude", "where": condition}})
        assert project.classify().is_failed()
        message = project.value("SELECT message FROM run_stages ORDER BY run_id DESC LIMIT 1")
        assert "its rule 'bad' failed" in message and cause in message
    assert project.value("SELECT count(*) FROM comments") == 600


def test_of_the_queues_labels_only_random_ones_are_measured_on(project):
    project.ask("abuse", labels=["rude", "fine"])
    project.night()
    exported = project.value("SELECT array_agg(comment_id) FROM label_queue WHERE position <= 150")
    project.sql("UPDATE internal.label_queue SET position = NULL")
    project.sql(
        """INSERT INTO labels (comment_id, classifier, label)
           SELECT id, 'abuse', extra ->> 'truth' FROM comments WHERE id = ANY(%s)""",
        exported,
    )
    picked = dict(project.sql("SELECT picked_as, count(*) FROM labels GROUP BY 1"))
    assert picked == {"informative": 100, "random": 50}
    project.night()
    measured = """SELECT sum(n) FROM metrics WHERE is_current AND name = 'accuracy'
                  AND member IS NULL AND is_headline"""
    assert project.value(measured) == 50
    assert project.value("SELECT count(*) FROM label_queue JOIN labels USING (comment_id)") == 0


def test_the_screen_follows_the_queue_with_skip_and_undo(project, monkeypatch, capsys):
    project.collect()
    project.ask("abuse")
    project.classify()
    offers = [each for (each,) in project.sql("SELECT comment_id FROM label_queue LIMIT 4")]
    monkeypatch.setattr("sys.stdin", io.StringIO("1s1u2x1uq"))
    label("abuse", "rude,fine", only_random=False)
    assert "Saved 2 labels" in capsys.readouterr().out
    assert project.sql("SELECT comment_id, label FROM labels ORDER BY created_at") == [
        (offers[0], "fine"),
        (offers[2], "rude"),
    ]


def test_a_file_read_again_changes_its_labels_and_what_rules_see(project):
    rows = [
        {"id": n, "text": f"text {n}", "label": label} for n, label in enumerate(["None", 1.0, 0])
    ]
    project.write(rows)
    project.ask("poor", rules={"stars": {"label": "yes", "where": "rating < 3"}})
    given = "SELECT comment_id, classifier, label FROM labels ORDER BY 1, 2"
    project.night()
    assert project.sql(given) == [(1, "label", "None"), (2, "label", "1"), (3, "label", "0")]
    del rows[0]["label"]
    project.night([rows[0] | {"rating": 1}, rows[1] | {"label": ""}, rows[2]])
    assert project.sql(given) == [(1, "label", "None"), (1, "poor", "yes"), (3, "label", "0")]
