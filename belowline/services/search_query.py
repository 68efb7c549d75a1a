"""Works out what a search asks for: its meaning, and its words with their forms."""

import math
from typing import NamedTuple

from sqlalchemy import Connection

from analysis.text.cleaning import clean_text
from analysis.text.corpus import Corpus
from analysis.text.duplicates import bare_words
from analysis.text.privacy import Pseudonymise
from db.errors import BelowlineError
from db.queries import models, search
from flows.classify.encoder_batch import load_encoder
from flows.embed.batch import load_projection

# Only the rarest words of a long query are looked for. All of them count towards its meaning.
_MAX_WORDS = 12
_NEIGHBOURS_TO_TRY = 20


class Query(NamedTuple):
    vector: list[float] | None
    words: list[tuple[list[str], float]]  # `search.comments` takes them in this form.
    vectors: str  # The table of those that `vector` compares with.


def understand(
    connection: Connection,
    database_url: str,
    pseudonymise: Pseudonymise,
    text: str,
    neural: bool = False,
) -> Query:
    cleaned = clean_text(text, pseudonymise)
    line = cleaned.tokens if cleaned else ""
    typed = list(dict.fromkeys(bare_words(line)))
    shares = search.word_shares(connection, typed)
    rarest = sorted(typed, key=lambda word: shares.get(word, 0))[:_MAX_WORDS]
    meant = {word: search.respelling(connection, word) or word for word in rarest}
    forms = {word: _forms(connection, word, meant[word]) for word in rarest}

    shares = search.word_shares(connection, [form for each in forms.values() for form in each])
    written = [
        (each, share) for each in forms.values() if (share := sum(shares.get(f, 0) for f in each))
    ]
    rarities = sorted(
        ((each, math.log1p(1 / share)) for each, share in written), key=lambda pair: -pair[1]
    )
    words = [(each, rarity / sum(r for _, r in rarities)) for each, rarity in rarities]

    if neural:
        return Query(_sentence_vector(connection, database_url, line), words, "sentence_vectors")
    vector = None
    if model_id := models.current_id(connection, "doc2vec"):
        tokens = [meant.get(token, token) for token in line.lower().split()]
        [found] = load_projection(database_url, model_id).vectors(Corpus.of([tokens]))
        vector = found.tolist() if found.any() else None
    if not words and not vector:
        raise BelowlineError(f"No comment has any word of {text[:60]!r}.")
    return Query(vector, words, "comment_vectors")


def _sentence_vector(connection: Connection, database_url: str, line: str) -> list[float]:
    if not (model_id := models.current_id(connection, "encoder")):
        raise BelowlineError(
            "No comment is encoded yet. Set `search = true` under [neural], and run again."
        )
    vector: list[float] = load_encoder(database_url, model_id).encode([line])[0][0].tolist()
    return vector


def _forms(connection: Connection, typed: str, meant: str) -> list[str]:
    """Adds a word's inflections, which are used like it and begin like it in any language."""
    stem = meant[: max(4, len(meant) - 2)]
    neighbours = (
        search.similar_words(connection, meant, _NEIGHBOURS_TO_TRY) if len(meant) >= 4 else []
    )
    alike = (row.word for row in neighbours if row.word.startswith(stem))
    return list(dict.fromkeys([typed, meant, *alike]))
