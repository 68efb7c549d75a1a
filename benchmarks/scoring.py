"""From raw text to probabilities, against scikit-learn's word and character pipeline."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline, make_union
from threadpoolctl import threadpool_limits

from analysis.classifiers.inputs import Comments, Embeddings, TrainingSet
from analysis.classifiers.stacking import fit_stack
from analysis.embeddings import doc2vec
from analysis.embeddings.nights import Learned
from analysis.text.cleaning import readable
from analysis.text.corpus import Corpus
from benchmarks import harness

_MOST_ROWS = 60_000


def token_lines(texts: list[str]) -> list[str]:
    return [clean.tokens if (clean := readable(text, str)) else "" for text in texts]


def main() -> None:
    rows = harness.read_rows(harness.data_file(__doc__))
    rows = [rows[n] for n in np.random.default_rng(0).permutation(len(rows))[:_MOST_ROWS]]
    known, unseen = ([row["text"] for row in half] for half in (rows[::2], rows[1::2]))
    classes, labels = np.unique([row["outlet"] for row in rows[::2]], return_inverse=True)
    lines, everyone = token_lines(known), np.arange(len(known))
    embedded = doc2vec.update(Learned(), [(lines, [])], workers=2)
    training = TrainingSet(
        Comments(Corpus.of_lines(lines)), list(classes), labels, everyone, labels < 0
    )
    stack = fit_stack(training, Embeddings(embedded[1] if embedded else None)).model_
    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2),
    )
    rival = make_pipeline(features, SGDClassifier(loss="log_loss")).fit(known, labels)
    with threadpool_limits(1):
        _, theirs = harness.timed(lambda: rival.predict_proba(unseen))
        _, ours = harness.timed(
            lambda: stack.predict(Comments(Corpus.of_lines(token_lines(unseen))))
        )
    harness.report(
        f"{len(unseen):,} comments on one core, with {', '.join(stack.member_names)}",
        ["", "a second", "ratio"],
        ("scikit-learn", round(len(unseen) / theirs), 1.0),
        ("belowline", round(len(unseen) / ours), theirs / ours),
    )


if __name__ == "__main__":
    main()
