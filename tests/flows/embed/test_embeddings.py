"""Doc2Vec and FastText over several nights, and what SQL shows of them."""

import math

import psycopg
import pytest

from db.queries import vectors
from tests.support.comments import is_about, made_up, on_subjects, write_jsonl
from tests.support.projects import add

VECTOR_MODELS = "SELECT count(DISTINCT model_id) FROM internal.comment_vectors"
CONTINUES = "SELECT settings->>'continues' IS NOT NULL FROM models WHERE kind = %s ORDER BY id"


def test_drift_is_measured_and_past_its_limit_all_vectors_are_redone(project, monkeypatch):
    from flows.embed import flow

    project.night(on_subjects(2000))
    project.night(on_subjects(2050))
    assert 0 < project.value("SELECT value FROM metrics WHERE name = 'drift'") < flow.MAX_DRIFT
    assert project.value(VECTOR_MODELS) == 2

    monkeypatch.setattr("flows.embed.flow.MAX_DRIFT", 0)
    project.night(on_subjects(2100))
    assert project.stages()["embed"] == ("succeeded", 2100)
    assert project.value(VECTOR_MODELS) == 1
    # Each kind's current version, and the Doc2Vec that the classifier was fitted on.
    assert project.value("SELECT count(DISTINCT model_id) FROM internal.model_chunks") == 5


def test_models_start_afresh_when_outgrown_and_on_request(project):
    for count in (200, 300, 1200):
        project.night(made_up(count))
    project.night(retrain=True)
    for kind in ("doc2vec", "fasttext"):
        assert project.sql(CONTINUES, kind) == [(False,), (True,), (False,), (False,)]
    assert project.value(VECTOR_MODELS) == 1


def test_background_text_teaches_words_and_is_no_comment(project):
    rows = [row | {"split": "train"} for row in made_up(40)]
    held_out = {"text": "heldout heldout heldout heldout heldout", "split": "test"}
    texts = [row["text"] for row in on_subjects(1500)] + [held_out["text"]]
    (project.folder / "books.txt").write_text("\n".join(texts))
    add(str(project.folder / "books.txt"), {"background": True})
    add(str(write_jsonl(project.folder / "same.jsonl", rows)), {"background": True})
    assert project.night([*rows, held_out]).status == "succeeded"

    assert project.sql("SELECT count(*), count(DISTINCT outlet) FROM comments") == [(41, 3)]
    assert project.sql("SELECT DISTINCT rows_trained FROM models") == [(1540,)]
    [(word, count)] = project.sql("SELECT word, count FROM similar_words('wifi', 1)")
    assert (is_about("network", word), count) == (True, 0)
    assert project.sql("SELECT 1 FROM word_usage WHERE word = 'wifi'") == []
    assert project.sql("SELECT 1 FROM similar_words('heldout', 1)") == []


def test_naming_pretrained_vectors_retrains_and_a_wrong_file_is_explained(project):
    project.night(made_up(200))
    settings = project.folder / "belowline.toml"
    settings.write_text(f'{settings.read_text()}\n[words]\npretrained = "words.vec"\n')
    (project.folder / "words.vec").write_text("these are no vectors\n")
    assert "could not be read" in project.night().attention[0]

    (project.folder / "words.vec").write_text("cat 1 0.1 0\nkitten 1 0 0\nbus 0 1 0\nsea 0 0 1\n")
    assert project.night().status == "succeeded"
    assert project.value("SELECT word FROM similar_words('cat', 1)") == "kitten"


def test_word_usage_follows_edits_and_has_the_right_log_odds(project):
    def comment(number, outlet, text):
        signature = {"author": f"reader {number}", "created_at": f"2024-05-01T10:0{number}:00Z"}
        return {"comment_id": number, "outlet": outlet, "text": text, **signature}

    others = [comment(2, "a", "Tea and CAKE, @jo"), comment(3, "b", "cake and 🎂 🎂")]
    project.night([comment(1, "a", "coffee coffee"), *others])
    project.night([comment(1, "a", "juice"), comment(1, "a", "tea tea tea"), *others])
    assert project.sql("SELECT outlet, word, count FROM word_usage ORDER BY 1, 2") == [
        ("a", "and", 1), ("a", "cake", 1), ("a", "tea", 4),
        ("b", "and", 1), ("b", "cake", 1), ("b", "🎂", 2),
    ]  # fmt: skip
    # With the prior, "tea" is 8 of a's 16 words and 4 of b's 14.
    log_odds = math.log((8 / 8) / (4 / 10))
    [tea] = project.sql("SELECT per_million, log_odds, z_score FROM word_usage WHERE word = 'tea'")
    assert tea == pytest.approx((1e6 * 4 / 6, log_odds, log_odds / math.sqrt(1 / 8 + 1 / 4)))
    assert project.sql("SELECT word FROM distinctive_words WHERE rank = 1 ORDER BY outlet") == [
        ("tea",),
        ("🎂",),
    ]


def test_odd_comments_get_a_vector_or_a_reason(project):
    odd = {
        "🔥🔥🔥": "no known word",
        "zzqx": "no known word",
        "<p><img src=x></p>": "no text",
        "[deleted]": "deleted",
        "wifi " * 40_000: None,
    }
    project.night([*({"text": text, "split": "test"} for text in odd), *on_subjects(300)])
    found = project.sql(
        "SELECT embedding IS NULL, reason FROM comment_vectors WHERE comment_id <= 5 "
        "ORDER BY comment_id"
    )
    assert found == [(reason is not None, reason) for reason in odd.values()]
    assert project.sql("SELECT 1 FROM similar_comments(2, 5)") == []


def test_the_index_is_rebuilt_and_never_waits_for_a_reader(project, monkeypatch):
    monkeypatch.setattr(vectors, "FEWEST_ROWS_FOR_AN_INDEX", 500)
    built_at = "SELECT obj_description('internal.comment_vectors_nearest'::regclass)"
    project.night(on_subjects(600))
    assert project.value(built_at) == "600"
    with psycopg.connect(project.database_url) as reader:
        reader.execute("SELECT * FROM similar_comments(1, 3)")
        assert project.night(on_subjects(1300)).status == "succeeded"
    assert project.value(built_at) == "600"
    project.night(on_subjects(1310))
    assert project.value(built_at) == "1310"
    assert project.value("SELECT count(*) FROM similar_comments(1305, 700)") == 700
