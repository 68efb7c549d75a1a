"""The notebook recipe: how this job is done without belowline.

Its settings are those of R. Meyer's notebook, github.com/SmokinCaterpillar/doc2vec_user_comments.
It gets every core. Run as a script, it writes its results to the folder that it is given.
"""

import gzip
import json
import multiprocessing
import random
import re
import sys
import zlib
from pathlib import Path

import numpy as np
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from sklearn.linear_model import SGDClassifier

from analysis.arrays import Floats
from analysis.text.splits import split_of
from flows.runtime.pool import cores

_TOKEN = re.compile(r"\w+|[^\w\s]")
_shared_model: Doc2Vec


def _infer(model: Doc2Vec, texts: list[list[str]], epochs: int) -> Floats:
    """`infer_vector` in a process for each core, since threads would wait for Python's lock."""
    global _shared_model
    _shared_model = model
    with multiprocessing.get_context("fork").Pool(cores()) as pool:
        return np.array(pool.starmap(_infer_one, ((text, epochs) for text in texts), 500))


def _infer_one(text: list[str], epochs: int) -> Floats:
    vector: Floats = _shared_model.infer_vector(text, epochs=epochs)
    return vector


def _classify(vectors: Floats, outlets: list[str], unseen: Floats) -> list[str]:
    model = SGDClassifier(
        "log_loss", penalty="elasticnet", alpha=0.02, class_weight="balanced", n_jobs=cores()
    )
    return list(model.fit(vectors, outlets).predict(unseen).tolist())


def _is_for_training(outlet: str, thread: str) -> bool:
    """75% of threads: all but a sixteenth of belowline's 80%, so that both share a test split."""
    is_train = split_of(outlet.casefold(), thread, None) == "train"
    return is_train and zlib.crc32(thread.encode()) % 16 > 0


def main(file: Path, folder: Path) -> None:
    documents: list[TaggedDocument] = []
    outlets, others = [], {}
    with gzip.open(file) as lines:
        for row in map(json.loads, lines):
            tokens = list(map(sys.intern, _TOKEN.findall(row["text"].lower())))
            if _is_for_training(row["outlet"], row["thread_id"]):
                documents.append(TaggedDocument(tokens, [len(documents)]))
                outlets.append(row["outlet"])
            else:
                others[row["comment_id"]] = tokens
    # Trained in the file's order, vectors would mostly tell where in the file a comment is.
    random.Random(0).shuffle(documents)
    model = Doc2Vec(
        documents,
        dm=1,
        vector_size=256,
        window=8,
        min_count=5,
        sample=1e-4,
        negative=5,
        alpha=0.05,
        min_alpha=0.0007,
        epochs=20,
        workers=cores(),
    )
    predicted = _classify(model.dv.vectors, outlets, _infer(model, list(others.values()), epochs=8))
    (folder / "predictions.json").write_text(json.dumps(dict(zip(others, predicted, strict=True))))
    model.wv.save_word2vec_format(folder / "words.bin", binary=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
