"""`neural = true`, from the setting to predictions, reasons and search."""

import csv
import io
import shutil

import numpy as np
import pytest
import tomlkit

from analysis.classifiers.inputs import Comments
from analysis.text.corpus import Corpus
from belowline.cli import classifiers, explore
from belowline.services.predict import current_scorer, predict_file
from flows.project.classifier_settings import Neural
from flows.project.folder import Project
from flows.runtime.model_cache import begin_stage
from tests.support.comments import made_up, rude_or_not, unlabelled, write_jsonl
from tests.support.encoders import write_encoder

pytestmark = pytest.mark.neural

CURRENT = "SELECT model_id FROM classifiers WHERE name = 'label'"
NEURAL = ["cnn", "encoder", "fine_tuned", "lstm"]


def set_neural(project, **settings):
    path = project.folder / "belowline.toml"
    path.write_text(tomlkit.dumps({**tomlkit.parse(path.read_text()), "neural": settings}))


def message(project):
    return project.value(
        "SELECT message FROM run_stages WHERE stage = 'classify' ORDER BY run_id DESC LIMIT 1"
    )


@pytest.fixture
def rude(project):
    rows = rude_or_not(900)
    write_encoder(project.folder / "tiny", [row["text"] for row in rows])
    project.write(rows[:700] + unlabelled(rows[700:800]))
    project.ask("label", neural=True)
    set_neural(project, encoder="tiny")
    return rows


def test_every_member_is_measured_stored_and_explained(project, rude, monkeypatch, capsys):
    from analysis.classifiers.blending import BlendSample
    from analysis.neural.transformer import Transformer
    from crawlers.records.sources import Source

    monkeypatch.setattr(
        BlendSample, "select_members", lambda self, scores, cost: list(range(len(scores)))
    )
    encoded, encode = [], Transformer.encode
    monkeypatch.setattr(Transformer, "encode", lambda t, x: encoded.extend(x) or encode(t, x))
    assert project.night().status == "succeeded"
    for member in NEURAL:
        found = dict(project.sql("SELECT name, value FROM metrics WHERE member = %s", member))
        assert found["balanced_accuracy"] > 0.8, member
        assert found["fitting_seconds"] > 0 and found["scoring_seconds"] > 0
    files = "SELECT count(DISTINCT name) FROM internal.model_chunks WHERE name ~ %s"
    assert project.value(files, r"members/(cnn|lstm|fine_tuned)/\d\.safetensors") == 7

    # The copy in Postgres is all that later nights need, and they encode only what is new.
    shutil.rmtree(project.folder / "tiny")
    assert project.night(rude[:700] + unlabelled(rude[700:])).status == "succeeded"
    assert sorted(encoded) == sorted(["A trial.", *(row["text"] for row in rude)])
    stored = project.sql(
        """SELECT label, probability, extra ->> 'truth' FROM predictions
           JOIN comments ON id = comment_id WHERE id > 800 ORDER BY external_id"""
    )
    assert [label for label, *_ in stored] == [truth for *_, truth in stored]
    file = write_jsonl(project.folder / "new.jsonl", [*rude[800:], {"text": "[deleted]"}])
    *predicted, deleted = predict_file(Project.current(), "label", Source(path=file))
    assert [row[3] for row in predicted] == pytest.approx([row[1] for row in stored], abs=0.02)
    assert deleted[2] is None

    capsys.readouterr()
    classifiers.explain("label", "word1 word2 idiot word7")
    assert "[+idiot]" in capsys.readouterr().out

    # A command's own Postgres has stopped by the time that it scores.
    begin_stage("as in a new process")
    scorer, _ = current_scorer(Project.current(), "label")
    monkeypatch.setattr("flows.classify.encoder_batch.connect", None)
    line = rude[0]["text"]
    assert scorer.score(Comments(Corpus.of_lines([line])), [line])[0].label == rude[0]["label"]


def test_an_encoder_that_cannot_be_had_leaves_the_model_at_work(project, rude, monkeypatch):
    set_neural(project, encoder="tiny", minutes=0)
    project.night()
    current = project.value(CURRENT)
    assert project.value("SELECT count(*) FROM metrics WHERE member = 'cnn'") == 0
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    set_neural(project, encoder="example/absent")
    assert project.night(rude).status == "failed"
    assert "The encoder 'example/absent' could not be downloaded" in message(project)
    assert project.value(CURRENT) == current
    assert project.value("SELECT count(label) FROM predictions") == 900

    write_encoder(project.folder / "other", [row["text"] for row in rude], seed=1)
    set_neural(project, encoder="other", minutes=0)
    assert project.night().status == "succeeded"
    assert project.value(CURRENT) != current
    vectors = "SELECT count(*), count(DISTINCT model_id) FROM internal.sentence_vectors"
    assert project.sql(vectors) == [(900, 1)]

    project.ask("label", neural=False)
    assert project.night().status == "succeeded"
    assert project.sql(vectors) == [(0, 0)]
    assert project.value("SELECT count(label) FROM predictions") == 900


def test_the_default_encoder_searches_across_languages(project, capsys):
    from belowline.cli import forget

    wanted = made_up(1, start=500)[0] | {"text": "Das Frühstück war kalt und viel zu teuer."}
    project.write([*made_up(60, ["north"]), wanted])
    set_neural(project, search=True)
    assert project.night().status == "succeeded"
    capsys.readouterr()
    explore.search("overpriced breakfast", neural=True, k=1, output="csv")
    [found] = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert found["text"] == wanted["text"]
    forget.forget(None, int(found["comment_id"]), None, is_confirmed=True)
    assert project.value("SELECT count(*) FROM internal.sentence_vectors") == 60


def test_embeddings_are_those_of_sentence_transformers():
    from sentence_transformers import SentenceTransformer

    from analysis.neural.transformer import Transformer, fetch

    texts = ["Short.", "Ein etwas längerer Satz über das Wetter 🙂", "", "word " * 5000, "Short."]
    ours = Transformer(fetch(Neural().encoder)).encode(texts)[0]
    theirs = SentenceTransformer(Neural().encoder).encode(texts, normalize_embeddings=True)
    assert np.sum(ours * theirs, axis=1).min() > 0.999
