"""Users' own questions, from labels to predictions, shares and a choice of model."""

import random

import pytest

from belowline.services.predict import predict_file
from flows.project.folder import Project
from tests.support.comments import made_up, rude_or_not, unlabelled, write_jsonl
from tests.support.projects import command

CURRENT = "SELECT model_id FROM classifiers WHERE name = 'label'"
FITTED = """SELECT (SELECT array_agg(md5(data) ORDER BY name) FROM internal.model_chunks
                    WHERE model_id = c.model_id),
                   (SELECT array_agg(word) FROM class_words), threshold
            FROM classifiers c WHERE name = 'label'"""


def metric(project, name, split="test", subject="label"):
    return project.sql(
        """SELECT value, n FROM metrics WHERE is_current AND member IS NULL
           AND (subject, split, name) = (%s, %s, %s)""",
        *(subject, split, name),
    )


def test_a_label_column_gives_predictions_scores_and_reasons(project, capsys):
    rows = rude_or_not(1600)
    wrong = next(row for row in rows if row["label"] == "rude")
    wrong |= {"label": "fine", "split": "train"}
    rows[-1]["label"] = rows[-1]["label"].upper()
    assert (
        project.night(rows[:1000] + unlabelled(rows[1000:1599]) + rows[-1:]).status == "succeeded"
    )
    assert project.sql(
        """SELECT count(*), bool_and(label = extra ->> 'truth') FROM predictions
           JOIN comments ON id = comment_id"""
    ) == [(1600, True)]
    assert metric(project, "roc_auc")[0][0] == 1
    members = {member for (member,) in project.sql("SELECT member FROM metrics")}
    assert members >= {"bag_of_words", "doc2vec", "word_vectors", "characters", "self_trained"}
    strongest = project.sql("SELECT word FROM class_words WHERE label = 'rude' AND rank <= 3")
    assert sorted(strongest) == [("clown",), ("idiot",), ("moron",)]
    assert project.value("SELECT count(DISTINCT text) FROM typical_comments") == 20
    for view in ("suspect_labels", "mistakes"):
        assert project.sql(f"SELECT text, predicted_label FROM {view}") == [(wrong["text"], "rude")]

    command("explain", "label", "word1,but???! you IDIOT clown")
    assert "[+clown]" in capsys.readouterr().out
    command("explain", "label", "--comments", 20, "--format", "csv")
    assert "\nrude,idiot," in capsys.readouterr().out
    assert command("curves", "label", "--format", "csv") == 0
    curve = project.sql("SELECT size, validation FROM learning_curves WHERE varied = 'labels'")
    assert len(curve) == 6 and curve[0][0] == 30 and curve[-1][1] == 1


def test_no_held_out_row_reaches_a_fit(project):
    rows = rude_or_not(900, noise=0.03)
    for number, row in enumerate(rows):
        row["split"] = ["train", "train", "train", "train", "test", "validation"][number // 5 % 6]
    project.write(rows)
    project.ask("label", positive_label="rude", min_precision=0.8)
    project.night()
    first, fitted = project.value(CURRENT), project.sql(FITTED)
    assert all(fitted[0]) and metric(project, "accuracy")[0][0] > 0.9

    flip = {"rude": "fine", "fine": "rude"}
    for row in rows:
        row["label"] = flip[row["label"]] if row["split"] == "test" else row["label"]
        row["text"] += " word1 novel" * (row["split"] != "train")
    project.night(rows)
    assert project.value(CURRENT) > first and metric(project, "accuracy")[0][0] < 0.1
    assert project.sql(FITTED) == fitted


def test_min_precision_accepts_the_positive_label_once_that_is_proven(project):
    rows = rude_or_not(1500)
    project.write(rows[:60] + unlabelled(rows[60:]))
    project.ask("label", positive_label="rude", min_precision=0.95)
    [note] = project.night().attention
    assert "accepts nothing" in note and "more random labels" in note
    assert project.value("SELECT count(*) FROM predictions WHERE is_accepted") == 0

    assert project.night(rows).attention == []
    assert project.sql("SELECT DISTINCT label FROM predictions WHERE is_accepted") == [("rude",)]
    assert metric(project, "accepted_precision")[0][0] >= 0.95
    assert (
        metric(project, "accepted_recall")[0][0] > 0.9 > 0.1 > metric(project, "recall_cost")[0][0]
    )

    project.ask("label", positive_label="rdue")
    assert "'rdue' is none of its labels. They are: fine, rude" in project.night().attention[0]


def test_few_labels_all_teach_and_all_measure_and_a_collapse_needs_attention(project):
    rows = rude_or_not(600, noise=0.1)
    project.night(rows[:240] + unlabelled(rows[240:]))
    assert project.value("SELECT rows_trained FROM models WHERE subject = 'label'") == 240
    headline = "SELECT n FROM metrics WHERE is_headline AND name = 'accuracy' AND member IS NULL"
    assert project.value(headline) == 240
    assert project.value("SELECT count(*) FROM predictions WHERE is_out_of_fold") == 240

    [line] = project.night(rows[:240] + rude_or_not(600, noise=0.5)[240:]).attention
    assert "`label` has done far worse on 360 new labels" in line
    assert line in project.night().attention
    assert "done far worse" in (project.folder / "belowline-report.html").read_text()


def test_new_labels_measure_the_old_model_and_a_pin_holds_until_it_is_lifted(project):
    rows = rude_or_not(800)
    project.night(rows[:400] + unlabelled(rows[400:]))
    first, published = project.value(CURRENT), project.sql("TABLE predictions ORDER BY 1")
    give = """INSERT INTO labels (comment_id, classifier, label)
              SELECT id, 'label', extra ->> 'truth' FROM comments WHERE id BETWEEN %s AND %s"""
    project.sql(give, 401, 500)
    project.night()
    assert project.sql(
        "SELECT model_id, value, n FROM metrics WHERE split = 'new_labels' AND name = 'accuracy'"
    ) == [(first, 1, 100)]
    assert project.value(CURRENT) > first

    assert command("rollback", "label") == 0
    assert project.sql("TABLE predictions ORDER BY 1") == published
    project.sql(give, 501, 600)
    project.night(unlabelled(rude_or_not(50, start=800)))
    assert project.sql("SELECT model_id, count(*) FROM predictions GROUP BY 1") == [(first, 850)]
    assert metric(project, "unknown_word_share", "night")[0][1] == 50
    command("unpin", "label")
    project.night()
    assert project.value("SELECT max(id) FROM models") == project.value(CURRENT)

    project.sql("DELETE FROM labels")
    project.night()
    assert project.value("SELECT count(*) FROM predictions") == 0


def dialogues(threads, start=0):
    """The author answers each reader, in the readers' own words."""
    rows = made_up(threads * 5, ["north"], start * 5)
    for number, row in enumerate(rows, start * 5):
        is_answer = number % 5 in (1, 3)
        row |= {
            "created_at": f"2024-05-01T10:0{number % 5}:00Z",
            "parent_id": str(number - 1) if is_answer else None,
            "author": f"host {number // 5}" if is_answer else row["author"],
            "thread_author": f"host {number // 5}",
        }
    return rows


def test_author_reply_reads_the_shape_of_threads_whose_author_is_unknown(project):
    unknown = [row | {"thread_author": None} for row in dialogues(20, start=200)]
    nobody = [
        row | {"thread_author": "[deleted]", "author": "[deleted]"} for row in dialogues(5, 300)
    ]
    project.night(dialogues(200) + unknown + nobody)
    assert metric(project, "balanced_accuracy", subject="author_reply")[0][0] == 1
    assert (
        project.value("SELECT count(*) FROM internal.answers WHERE classifier <> 'outlet'") == 1000
    )
    assert project.sql(
        """SELECT count(*), bool_and(parent_id IS NOT NULL) FROM thread_authors t
           JOIN comments USING (thread_id, author) WHERE known_author IS NULL"""
    ) == [(40, True)]

    from belowline.services.sources import resolve

    random.Random(0).shuffle(unknown)
    file = write_jsonl(project.folder / "new.jsonl", unknown)
    source = resolve(Project.current(), str(file), {})[1]
    predicted = [row[2] for row in predict_file(Project.current(), "author_reply", source)]
    assert predicted == ["author" if row["parent_id"] else "reader" for row in unknown]


def test_a_thread_that_grows_is_scored_as_if_it_had_come_whole(project):
    from crawlers.records.sources import Source

    late = [row | {"thread_author": None} for row in dialogues(20, start=200)]
    project.night(dialogues(200) + late[::2])
    project.night(dialogues(200) + late)
    assert project.stages()["classify"] == ("succeeded", len(late[1::2]))
    stored = project.sql(
        """SELECT label, probability FROM predictions JOIN comments c ON c.id = comment_id
           JOIN threads t ON t.id = thread_id WHERE t.author IS NULL AND classifier <> 'outlet'
           ORDER BY t.external_id, c.external_id"""
    )
    late.sort(key=lambda row: (row["thread_id"], row["comment_id"]))
    source = Source(path=write_jsonl(project.folder / "late.jsonl", late))
    whole = predict_file(Project.current(), "author_reply", source)
    assert stored == [(row[2], pytest.approx(row[3], abs=1e-4)) for row in whole]


@pytest.mark.parametrize("count", [12, 30])
def test_a_handful_of_labels_and_no_embedding_is_enough(project, count):
    rows = [row | {"split": "train"} for row in rude_or_not(count, share=0.5)]
    assert project.night(rows).status == "succeeded"
    assert project.value("SELECT count(label) FROM predictions") == count


def test_without_the_extra_neural_members_name_the_install_command(project, monkeypatch):
    monkeypatch.setattr("flows.classify.encoder_batch.find_spec", lambda name: None)
    rows = rude_or_not(400)
    project.night(rows[:300])
    project.ask("label", neural=True)
    assert project.night(rows).status == "failed"
    message = project.value("SELECT message FROM run_stages WHERE status = 'failed'")
    assert 'uv tool install --force ".[neural]"' in message
    assert project.value("SELECT count(label) FROM predictions") == 400
