"""Searching words and comments."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection

from db.connection import execute, mapping
from db.queries import upkeep
from db.schema.functions import SEARCH_SETTINGS

# Full-text search on belowline's own tokens, so that emoji and Chinese are found as well. The
# cut keeps the largest comments within the size of a tsvector.
_LEXEMES = "array_to_tsvector(string_to_array(rtrim(lower(left(tokens, 100000))), ' '))"
INDEX = "comments_full_text"
# Having all of the query's words counts for this much, beside a cosine of at most 1.
WORDS_WEIGHT = 0.5
_CANDIDATES = 500


class Filters(NamedTuple):
    outlet: str | None = None
    thread_ids: list[int] | None = None
    since: datetime | None = None
    before: datetime | None = None


_FILTERS = """c.deleted_at IS NULL
    AND (%(outlet)s::text IS NULL OR c.outlet = %(outlet)s)
    AND (%(thread_ids)s::bigint[] IS NULL OR c.thread_id = ANY(%(thread_ids)s))
    AND (%(since)s::timestamptz IS NULL OR c.created_at >= %(since)s)
    AND (%(before)s::timestamptz IS NULL OR c.created_at < %(before)s)"""


def ensure_index(connection: Connection) -> None:
    """Builds it after the first load, so that it need not be filled row by row."""
    if upkeep.index_note(connection, INDEX) is None:
        execute(connection, f"CREATE INDEX {INDEX} ON comments USING gin ({_LEXEMES})")


def similar_words(connection: Connection, word: str, k: int) -> Sequence[Any]:
    return execute(
        connection, "SELECT * FROM public.similar_words(%(word)s, %(k)s)", word=word, k=k
    ).all()


def has_vector(connection: Connection, word: str) -> bool:
    return bool(execute(connection, "SELECT word_vector(%(word)s) IS NOT NULL", word=word).scalar())


def analogy(connection: Connection, a: str, b: str, c: str, k: int) -> Sequence[Any]:
    return execute(
        connection,
        """WITH wanted AS MATERIALIZED (
               SELECT l2_normalize(word_vector(%(b)s) - word_vector(%(a)s) + word_vector(%(c)s))
                   AS v
           )
           SELECT word, -(embedding <#> v) AS similarity, times_used(word) FROM wanted, word_vectors
           WHERE word NOT IN (term(%(a)s), term(%(b)s), term(%(c)s)) ORDER BY 2 DESC LIMIT %(k)s""",
        a=a,
        b=b,
        c=c,
        k=k,
    ).all()


def respelling(connection: Connection, term: str) -> str | None:
    """Returns the commonest word that this may be a typo of, if the vocabulary lacks it."""
    return execute(
        connection,
        """SELECT word FROM respellings(%(term)s)
           WHERE NOT EXISTS (SELECT FROM word_vectors WHERE word = %(term)s)
           ORDER BY count DESC LIMIT 1""",
        term=term,
    ).scalar()


def word_shares(connection: Connection, words: list[str]) -> dict[str, float]:
    """Returns each one's share of all words written. One that nobody has written is left out."""
    return mapping(
        connection,
        """SELECT word, sum(count)::float8 / (SELECT sum(words) FROM outlets)::float8
           FROM word_counts WHERE word = ANY(%(words)s) GROUP BY 1""",
        words=words,
    )


def outlets(connection: Connection) -> dict[str, str]:
    return mapping(connection, "SELECT key, name FROM outlets ORDER BY words DESC")


def find_threads(connection: Connection, wanted: str) -> list[int]:
    """Looks by belowline's id, or else by the source's id, address or title."""
    for condition in (
        "id = CASE WHEN %(wanted)s ~ '^[0-9]{1,18}$' THEN %(wanted)s END::bigint",
        "%(wanted)s IN (external_id, url) OR lower(title) = lower(%(wanted)s)",
    ):
        found = execute(connection, f"SELECT id FROM threads WHERE {condition}", wanted=wanted)
        if ids := list(found.scalars()):
            return ids
    return []


def threads_like(connection: Connection, part: str, count: int) -> dict[int, str]:
    """Returns the titles that have this in them."""
    query = """SELECT id, title FROM threads WHERE strpos(lower(title), lower(%(part)s)) > 0
               ORDER BY length(title), id LIMIT %(count)s"""
    return mapping(connection, query, part=part, count=count)


def comments(
    connection: Connection,
    vector: list[float] | None,
    words: list[tuple[list[str], float]],
    vectors: str,
    filters: Filters,
    k: int,
) -> Sequence[Any]:
    """`words` has each query word's forms and its weight, the heaviest first. Weights add up to 1.

    Candidates are the nearest in meaning, those with all the words, and those with the rarest.
    Of duplicates, one is shown.
    """
    for name, value in SEARCH_SETTINGS.items():
        execute(connection, f"SET LOCAL {name} = {value}")
    # The planner takes the lexemes for cheap, and would work them out for every row.
    execute(connection, "SET LOCAL enable_seqscan = off")
    queries = [f"({' | '.join(map(_quoted, forms))})" for forms, _ in words]
    matching = (
        f"SELECT id FROM comments c "
        f"WHERE {_LEXEMES} @@ {{}}::tsquery AND {_FILTERS} LIMIT %(candidates)s"
    )
    return execute(
        connection,
        f"""WITH candidates AS (
                (SELECT c.id FROM {vectors} v JOIN comments c ON c.id = v.comment_id
                 WHERE %(vector)s::halfvec IS NOT NULL AND {_FILTERS}
                 ORDER BY embedding <#> %(vector)s::halfvec LIMIT %(candidates)s)
                UNION ({matching.format("%(all_words)s")})
                UNION ({matching.format("%(rarest_word)s")})
            ), scored AS (
                SELECT DISTINCT ON (group_key) c.id, c.outlet, c.thread_id, c.created_at, c.text,
                    (coalesce(-(embedding <#> %(vector)s::halfvec), 0) + {WORDS_WEIGHT} * (
                        SELECT coalesce(sum(weight), 0)
                        FROM unnest(%(queries)s::tsquery[], %(weights)s::float8[])
                            AS q (query, weight)
                        WHERE lexemes @@ query
                    )) / {1 + WORDS_WEIGHT} AS score
                FROM candidates JOIN comments c USING (id)
                LEFT JOIN {vectors} v ON v.comment_id = c.id,
                LATERAL (SELECT {_LEXEMES} OFFSET 0) AS parsed (lexemes)
                ORDER BY group_key, score DESC, c.id
            )
            SELECT id, least(1, score), outlet, thread_id, created_at::date, text FROM scored
            ORDER BY score DESC, id LIMIT %(k)s""",
        vector=str(vector) if vector else None,
        all_words=" & ".join(queries) or None,
        rarest_word=queries[0] if queries else None,
        queries=queries,
        weights=[weight for _, weight in words],
        candidates=max(_CANDIDATES, 2 * k),
        k=k,
        **filters._asdict(),
    ).all()


def _quoted(lexeme: str) -> str:
    return "'" + lexeme.replace("\\", "\\\\").replace("'", "''") + "'"
