"""A file of word vectors as the state that FastText starts from."""

from itertools import islice
from pathlib import Path

import numpy as np
from gensim import utils
from gensim.models import KeyedVectors

from analysis.arrays import Floats
from analysis.embeddings import fasttext
from analysis.embeddings.nights import Learned
from analysis.text.tokens import MAX_TOKEN_LENGTH, is_word

# Such files list the commonest first. The rest of the vocabulary is left for the project's words.
MAX_WORDS = 50_000
# The first word counts as seen this often, the others by Zipf's law. So a corpus moves a word
# only as far as it has more to say about it.
_FIRST_WORDS_COUNT = 2_000_000
_LENGTH = 2.0


def starting_point(path: Path) -> Learned:
    """Reads word2vec's text or binary format (fastText's .vec is the former), or GloVe's."""
    spellings, vectors = _read(path)
    first_rows: dict[str, int] = {}
    for row, word in enumerate(map(str.lower, spellings)):
        if (
            word.isprintable()
            and " " not in word
            and 0 < len(word) <= MAX_TOKEN_LENGTH
            and is_word(word)
        ):
            first_rows.setdefault(word, row)
    words = list(first_rows)[:MAX_WORDS]
    if len(words) < 2 or not np.isfinite(vectors).all():
        raise ValueError("it holds fewer than two words, or numbers that are none")
    targets = _LENGTH * fasttext.unit(_resized(vectors[[first_rows[word] for word in words]]))

    # FastText's word is the mean of its own vector and its pieces'. This makes that the target.
    made_of = fasttext.piece_matrix(words)
    pieces = (made_of.T @ targets) / np.maximum(made_of.sum(axis=0), 1)[:, None]
    own = (1 + made_of.sum(axis=1))[:, None] * targets - made_of @ pieces
    counts = [_FIRST_WORDS_COUNT // (rank + 1) for rank in range(len(words))]
    return Learned(words, counts, len(words), {"words": own, "pieces": pieces, "output": targets})


def _read(path: Path) -> tuple[list[str], Floats]:
    most = 2 * MAX_WORDS  # Room for spellings that differ only in case.
    if ".bin" in path.suffixes:
        found = KeyedVectors.load_word2vec_format(
            path, binary=True, limit=most, unicode_errors="replace"
        )
        return found.index_to_key, found.vectors
    with utils.open(path, encoding="utf-8-sig", errors="replace") as file:
        rows = (line.rstrip().partition(" ") for line in islice(file, most))
        # word2vec's header is two numbers; GloVe has none.
        pairs = [
            (word, np.array(numbers.split(), np.float32))
            for word, _, numbers in rows
            if " " in numbers
        ]
    return [word for word, _ in pairs], np.array([vector for _, vector in pairs])


def _resized(vectors: Floats) -> Floats:
    """Cuts the vectors to their main components, or pads them with zeros."""
    vectors = fasttext.unit(vectors)
    vectors = vectors - vectors.mean(axis=0)
    missing = fasttext.DIMENSIONS - vectors.shape[1]
    if missing >= 0:
        return np.pad(vectors, [(0, 0), (0, missing)])
    components: Floats = np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -fasttext.DIMENSIONS :]
    return np.asarray(vectors @ components)
