import psycopg
import pytest

from belowline.cli import explore
from belowline.cli import topics as commands
from db.errors import BelowlineError
from tests.support.comments import ASPECTS, reviews

COUNTED = "SELECT topic_id, outlet, comments, round(rating::numeric, 6) FROM topics_by_outlet"
RECOUNTED = """SELECT topic_id, outlet, count(*), round(avg(rating)::numeric, 6)
               FROM comment_topics JOIN comments ON id = comment_id GROUP BY 1, 2"""


def topic(project, word):
    return project.value("SELECT id FROM all_topics WHERE is_found AND %s = ANY(words)", word)


def assert_counts_are_right(project):
    assert sorted(project.sql(COUNTED)) == sorted(project.sql(RECOUNTED)) != []


def test_topics_are_found_assigned_and_kept_up_to_date(project, capsys):
    rows = reviews(1000)
    response = rows[0] | {"comment_id": "r", "author": "Hotel t0", "rating": None}
    odd = [response, *({"outlet": "north", "text": text} for text in ["+1", "pool 👍"] * 25)]
    project.night(rows + odd)
    found = [set(words) for (words,) in project.sql("SELECT words FROM topics")]
    assert sorted(map(sorted, found)) == sorted(sorted(each.split()) for each in ASPECTS.values())
    assert project.sql(
        """SELECT DISTINCT count(*), round(sum(weight)::numeric, 2) FROM comment_topics
           GROUP BY comment_id"""
    ) == [(2, 1)]
    assert project.value("SELECT count(DISTINCT comment_id) FROM comment_topics") == 1000
    by_rating = "SELECT DISTINCT rating FROM topics_by_outlet WHERE topic_id = %s"
    assert project.sql(by_rating, topic(project, "sirens")) == [(1,)]
    assert project.value(
        "SELECT sum(share) FROM topics_by_thread WHERE thread_id = 1"
    ) == pytest.approx(2)

    rows[0]["rating"], rows[1]["text"] = 3, "pool sauna and loungers"
    rows[2]["text"] = "[deleted]"
    settings = project.folder / "belowline.toml"
    settings.write_text(f"purge_deleted = true\n{settings.read_text()}")
    project.night(rows + odd + reviews(30, start=1000))
    assert project.stages()["topics"] == ("succeeded", 33)
    assert project.value("SELECT count(*) FROM models WHERE kind = 'topics'") == 1
    assert project.sql("SELECT topic_id FROM comment_topics WHERE comment_id IN (2, 3)") == [
        (topic(project, "pool"),)
    ]
    assert_counts_are_right(project)

    explore.search("is the wifi any good?", k=400, output="csv")
    answers = [line.split(",")[-1] for line in capsys.readouterr().out.splitlines()[1:]]
    assert "wifi" in answers[0] and any("wifi" not in answer for answer in answers)
    assert all(answer.split()[0] in ASPECTS["internet"] for answer in answers)


def test_ids_and_curations_hold_through_rebuilds_and_a_new_topic_is_marked(project):
    project.night(reviews(800))
    food, internet, parking, noise, pool, beds = (
        topic(project, w.split()[0]) for w in ASPECTS.values()
    )
    commands.rename(food, "<b>Mornings</b>")
    commands.merge(parking, noise)
    project.sql("UPDATE topics SET merged_into = %s WHERE id = %s", pool, noise)
    project.sql("UPDATE topics SET is_hidden = true WHERE id = %s", beds)
    dropped = project.value("SELECT words[1] FROM topics WHERE id = %s", internet)
    commands.drop_word(dropped.upper())
    with pytest.raises(BelowlineError, match="cannot be merged into itself"):
        commands.merge(pool, parking)
    with pytest.raises(psycopg.Error, match="There is no topic 999"):
        project.sql("UPDATE topics SET merged_into = 999")
    assert_counts_are_right(project)
    assert (
        project.value(
            "SELECT count(*) - count(DISTINCT (comment_id, topic_id)) FROM comment_topics"
        )
        == 0
    )

    fresh = "ferry harbour pier captain deckchair lifeboat anchor seasick"
    late = reviews(300, start=800, aspects=[fresh, "breakfast", "internet"])
    project.night(reviews(800) + [row | {"created_at": "2024-07-02"} for row in late])
    new = topic(project, "ferry")
    assert dict(project.sql("SELECT id, is_new FROM topics")) == {
        **dict.fromkeys([food, internet, pool], False),
        new: True,
    }
    assert project.value("SELECT name FROM topics WHERE id = %s", food) == "<b>Mornings</b>"
    assert {"pool", "valet", "sirens"} < set(
        project.value("SELECT words FROM topics WHERE id = %s", pool)
    )
    assert dropped not in str(project.sql("SELECT name, words FROM topics"))
    assert project.sql("SELECT topic_id FROM rising_topics LIMIT 1") == [(new,)]
    assert_counts_are_right(project)

    commands.restore(parking)
    commands.restore(beds)
    assert project.value("SELECT count(DISTINCT topic_id) FROM comment_topics") == 6
    assert_counts_are_right(project)
