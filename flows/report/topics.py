"""The report's sections on topics, words and threads."""

from typing import Any

from analysis.report import charts
from analysis.report.page import Card, Figure, Section
from analysis.text.sentences import best_sentence
from flows.report.figures import FigureQuery, flattened, marked, wide

_LARGEST = """WITH largest AS (SELECT id AS topic_id, comments AS size FROM topics
                              ORDER BY comments DESC, id LIMIT 25)"""


def largest(queries: FigureQuery) -> Figure:
    query = "SELECT name AS topic, comments FROM topics ORDER BY comments DESC, id LIMIT 15"
    return queries.figure("Largest topics", "", query, charts.bars("topic", "comments"))


def section(queries: FigureQuery) -> Section:
    rising = queries.figure(
        "Rising",
        "Shares in percent, against the 26 weeks before.",
        """SELECT name AS topic, since, comments, round(100 * share::numeric, 1)::float8 AS share,
               round(100 * usual_share::numeric, 1)::float8 AS usual_share
           FROM rising_topics LIMIT 15""",
    )
    trends = queries.figure(
        "Week by week",
        "The 25 largest topics in the latest 52 weeks. Weeks with under 30 comments are left out.",
        f"""{_LARGEST},
           weeks AS (SELECT *, dense_rank() OVER (ORDER BY week DESC) AS age FROM topics_by_week
                     JOIN largest USING (topic_id) WHERE comments / share >= 30)
           SELECT name AS topic, week, comments,
               share / avg(share) OVER (PARTITION BY topic_id) AS times_usual
           FROM weeks WHERE age <= 52 ORDER BY size DESC, topic_id, week""",
        charts.topic_trends(),
    )
    outlets = queries.figure(
        "By outlet",
        "The 25 largest topics in the 20 largest outlets.",
        f"""{_LARGEST},
           outlets AS (SELECT *, dense_rank() OVER (ORDER BY round(comments / share) DESC) AS place
                       FROM topics_by_outlet JOIN largest USING (topic_id))
           SELECT name AS topic, outlet, comments,
               share / avg(share) OVER (PARTITION BY topic_id) AS times_usual
           FROM outlets WHERE place <= 20 ORDER BY size DESC, topic_id, outlet""",
        charts.topics_by_outlet(),
    )
    for figure, column in ((trends, "week"), (outlets, "outlet")):
        figure.rows = figure.rows if len({row[column] for row in figure.rows}) > 1 else []
    every = queries.figure(
        "All topics",
        "The largest first. Rename, merge or hide one with the command belowline topics.",
        """SELECT id, name, comments, is_new, words[:10], rating,
               (SELECT text FROM topic_examples WHERE topic_id = id ORDER BY rank LIMIT 1)
           FROM topics LEFT JOIN (
               SELECT topic_id AS id, sum(rating * comments) / sum(comments) AS rating
               FROM topics_by_outlet WHERE rating IS NOT NULL GROUP BY 1
           ) AS rated USING (id) ORDER BY comments DESC, id""",
    )
    every.cards = list(map(_card, every.rows))
    return Section("Topics", list(map(wide, [rising, every, trends, outlets])))


def maps(queries: FigureQuery) -> Section:
    words = queries.figure(
        "Word map",
        "Each cluster is a topic. Scroll to zoom in on its words, and drag to move.",
        "SELECT topic_id, name AS topic, word, rank, x, y FROM topic_words",
        charts.word_map(),
    )
    threads = queries.figure(
        "Thread map",
        "Up to 600 threads by the mean of their comments' vectors, coloured by outlet.",
        """SELECT outlet, left(coalesce(title, external_id), 120) AS thread, embedding
           FROM threads JOIN thread_vectors ON thread_id = id
           WHERE id = ANY(ARRAY(
               SELECT generate_series(1, max(id), 1 + max(id) / 600) FROM threads))""",
        charts.scatter("outlet", "thread"),
    )
    words.least_width = 900
    threads.rows = [row for row in threads.rows if row["embedding"]]
    return Section("Maps", [wide(words), wide(flattened(threads))])


def _card(topic: dict[str, Any]) -> Card:
    facts = [f"#{topic['id']}", f"{topic['comments']:,} comments"]
    facts += [f"mean rating {topic['rating']:.1f}"] if topic["rating"] is not None else []
    wanted = [(1.0, {word: 1.0}) for word in topic["words"]]
    quotes = [
        marked(best_sentence(text, wanted)[1], topic["words"]) for text in [topic["text"]] if text
    ]
    return Card(
        topic["name"], " · ".join(facts + ["new"] * topic["is_new"]), topic["words"], quotes
    )
