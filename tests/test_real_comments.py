import gzip
import json
from contextlib import nullcontext

import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from tests.support.projects import add

pytestmark = pytest.mark.operations


@pytest.mark.parametrize(
    ("name", "count"), [("stackexchange", 20_875), ("de_party_instagram", 31_653)]
)
def test_a_first_night_beats_tf_idf_and_a_linear_svm(project, real_data, name, count):
    path = real_data / f"{name}.jsonl.gz"
    add(str(path), {})
    assert project.night().status == "succeeded"
    assert project.counts() == (count, 0, 0, 0, 0)
    assert project.value("SELECT count(*) FROM predictions WHERE classifier = 'outlet'") == count

    with gzip.open(path) as file:
        published = {row["comment_id"]: row["text"] for row in map(json.loads, file)}
    train = project.sql("SELECT external_id, outlet FROM comments WHERE split = 'train'")
    test = project.sql(
        """SELECT external_id, outlet, coalesce(label, '') FROM comments
           JOIN predictions ON comment_id = id WHERE split = 'test' AND classifier = 'outlet'"""
    )
    rival = make_pipeline(
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]"),
        LinearSVC(C=0.3, class_weight="balanced"),
    ).fit([published[key] for key, _ in train], [outlet for _, outlet in train])
    keys, truth, ours = zip(*test, strict=True)
    theirs = rival.predict([published[key] for key in keys])
    with pytest.warns(UserWarning, match="classes not in y_true") if "" in ours else nullcontext():
        our_score = balanced_accuracy_score(truth, ours)
    assert our_score >= balanced_accuracy_score(truth, theirs)
