"""The SQL functions. Like the views, they are replaced after every migration."""

import re

from sqlalchemy import Connection

from db.connection import driver
from db.queries.topics import IS_RESPONSE, WITH_THREAD
from db.schema.shares import functions as shares
from db.schema.views.topics import shown

# A search looks into this many of the index's clusters, and into more if a filter leaves too few.
SEARCH_SETTINGS = {"ivfflat.probes": 30, "ivfflat.iterative_scan": "relaxed_order"}

# They bring their own search path and rights, since an analyst cannot reach the working tables.
_OPTIONS = "LANGUAGE sql STABLE STRICT SECURITY DEFINER SET search_path FROM CURRENT"
_NEAREST = " ".join(f"SET {name} = {value}" for name, value in SEARCH_SETTINGS.items())

_GIVEN = """(SELECT * FROM comment_topics WHERE model_id = model AND ids IS NULL
    UNION ALL SELECT * FROM comment_topics WHERE model_id = model AND comment_id = ANY(ids))"""

_FUNCTIONS = rf"""
-- Loads pgvector. Only a superuser may name the settings of a library that is not loaded.
SELECT '[1]'::vector;
-- With temporary tables last, so that no caller can slip one in.
SELECT set_config('search_path', format('internal, %s, pg_temp', extnamespace::regnamespace), true)
FROM pg_extension WHERE extname = 'vector';

CREATE OR REPLACE FUNCTION internal.term(typed text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT
RETURN lower(normalize(translate(btrim(typed), E'’\uFE0F', ''''), NFKC));

-- The known words that one wrong, missing, extra or swapped letter turns into this one.
CREATE OR REPLACE FUNCTION internal.respellings(typed text) RETURNS SETOF internal.word_vectors
{_OPTIONS} AS $$
    SELECT * FROM word_vectors
    WHERE length(typed) BETWEEN 4 AND 60 AND typed !~ '[\\%_]'
      AND octet_length(word) BETWEEN octet_length(typed) - 3 AND octet_length(typed) + 3
      AND word LIKE ANY (ARRAY(
          SELECT left(typed, i - 1) || rest FROM generate_series(1, length(typed) + 1)
              AS i, unnest(ARRAY[
              '_' || substr(typed, i + 1), '_' || substr(typed, i), substr(typed, i + 1),
              substr(typed, i + 1, 1) || substr(typed, i, 1) || substr(typed, i + 2)
          ]) AS rest
      ))
$$;

-- A known word has its own vector. Any other gets that of the commonest word it may be a typo of,
-- or else FastText's, from its character n-grams, provided that at least half of them are known.
CREATE OR REPLACE FUNCTION internal.word_vector(typed text) RETURNS halfvec {_OPTIONS} AS $$
    SELECT coalesce(
        (SELECT embedding FROM word_vectors WHERE word = term(typed)),
        (SELECT l2_normalize(sum(embedding)) FROM (
            SELECT embedding, count, max(count) OVER () FROM respellings(term(typed))
            ORDER BY count DESC LIMIT 3
        ) AS likely WHERE count * 3 >= max),
        (SELECT l2_normalize(avg(embedding))
         FROM generate_series(1, least(length(term(typed)), 100) - 2) AS i
         LEFT JOIN word_pieces ON word = substr('<' || term(typed) || '>', i, 5)
         HAVING count(embedding) * 2 >= count(*))
    )
$$;

CREATE OR REPLACE FUNCTION internal.times_used(word text) RETURNS bigint {_OPTIONS} AS $$
    SELECT coalesce(sum(count), 0) FROM word_counts w WHERE w.word = $1
$$;

CREATE OR REPLACE FUNCTION public.similar_words(word text, k integer DEFAULT 10)
RETURNS TABLE (word text, similarity double precision, count bigint) {_OPTIONS} AS $$
    WITH wanted AS MATERIALIZED (SELECT word_vector($1) AS vector, term($1) AS term)
    SELECT w.word, least(1, -(embedding <#> vector)), times_used(w.word)
    FROM wanted, word_vectors w
    WHERE vector IS NOT NULL AND w.word <> term ORDER BY embedding <#> vector LIMIT $2
$$;
COMMENT ON FUNCTION public.similar_words IS
    'The k words that are used most like this one, which may be misspelled. None if it is unknown.';

CREATE OR REPLACE FUNCTION public.similar_comments(comment_id bigint, k integer DEFAULT 10)
RETURNS TABLE (comment_id bigint, similarity double precision, outlet text, text text)
{_OPTIONS} {_NEAREST} AS $$
    WITH wanted AS MATERIALIZED (SELECT embedding FROM comment_vectors v WHERE v.comment_id = $1)
    SELECT id, least(1, -distance), outlet, text FROM (
        SELECT c.id, c.outlet, c.text, distance FROM (
            SELECT v.comment_id, embedding <#> (TABLE wanted) AS distance FROM comment_vectors v
            WHERE EXISTS (TABLE wanted) ORDER BY distance LIMIT 2 * $2 + 100
        ) AS near JOIN comments c ON c.id = near.comment_id
        WHERE c.id <> $1 AND c.deleted_at IS NULL
    ) AS found ORDER BY distance, id LIMIT $2
$$;
COMMENT ON FUNCTION public.similar_comments IS
    'The k comments nearest in meaning to this one, but no deleted ones. None if it has no vector.';

CREATE OR REPLACE FUNCTION internal.thread_vector(thread bigint) RETURNS halfvec {_OPTIONS} AS $$
    SELECT l2_normalize(avg(embedding)) FROM (
        SELECT embedding FROM {WITH_THREAD} JOIN comment_vectors ON comment_id = c.id
        WHERE thread_id = thread AND deleted_at IS NULL AND NOT {IS_RESPONSE} LIMIT 100
    ) AS its
$$;

CREATE OR REPLACE FUNCTION public.similar_threads(thread_id bigint, k integer DEFAULT 10)
RETURNS TABLE (thread_id bigint, similarity double precision, outlet text, title text)
{_OPTIONS} {_NEAREST} AS $$
    WITH wanted AS MATERIALIZED (SELECT thread_vector($1)), candidates AS MATERIALIZED (
        SELECT DISTINCT c.thread_id AS id FROM (
            SELECT v.comment_id FROM comment_vectors v WHERE (TABLE wanted) IS NOT NULL
            ORDER BY embedding <#> (TABLE wanted) LIMIT 10 * $2 + 1000
        ) AS near JOIN comments c ON c.id = near.comment_id WHERE c.thread_id <> $1
    )
    SELECT id, least(1, -distance), outlet, title FROM (
        SELECT id, thread_vector(id) <#> (TABLE wanted) AS distance FROM candidates OFFSET 0
    ) AS found JOIN threads USING (id) WHERE distance IS NOT NULL ORDER BY distance, id LIMIT $2
$$;
COMMENT ON FUNCTION public.similar_threads IS
    'The k threads whose comments are, on average, nearest in meaning to those of this one.';

-- Adds these comments to `topic_counts`, or takes them out. Without ids, it counts all afresh.
CREATE OR REPLACE FUNCTION internal.count_topics(model integer, ids bigint[], sign integer)
RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT SET plan_cache_mode = force_custom_plan
AS $$ BEGIN
    LOCK TABLE topic_counts IN EXCLUSIVE MODE;  -- A user may be merging topics.
    DELETE FROM topic_counts WHERE model_id = model AND ids IS NULL;
    INSERT INTO topic_counts AS stored
    SELECT model, topic_id, outlet, week, sign * count(*), sign * count(rating),
           sign * coalesce(sum(rating), 0)
    FROM (SELECT topic_id, outlet, week, rating FROM {shown(_GIVEN)}
          UNION ALL SELECT 0, outlet, week, rating FROM {_GIVEN} AS a) AS counted
    GROUP BY 2, 3, 4 ORDER BY 2, 3, 4
    ON CONFLICT (model_id, topic_id, outlet, week) DO UPDATE
    SET comments = stored.comments + excluded.comments, ratings = stored.ratings + excluded.ratings,
        rating_sum = stored.rating_sum + excluded.rating_sum;
END $$;
{shares.FUNCTIONS}"""
PUBLIC_FUNCTIONS = re.findall(r"REPLACE FUNCTION public\.(\w+)", _FUNCTIONS)


def create_functions(connection: Connection) -> None:
    driver(connection).execute(_FUNCTIONS)
