import re
from pathlib import Path

import pytest

from flows.project import settings
from tests.support.comments import reviews

DOCS = Path(__file__).parents[1] / "docs"


def examples(language):
    pages = (page.read_text() for page in sorted(DOCS.glob("*.md")))
    return [block for page in pages for block in re.findall(rf"(?s)```{language}\n(.*?)```", page)]


def test_every_query_gives_rows(project):
    rows = reviews(900)
    # A last week that is all about the pool, with an answer from the hotel and a copied review.
    late = reviews(220, start=900, aspects=["pool", "parking"])
    rows += [row | {"created_at": "2024-07-02T10:00:00Z"} for row in late]
    rows += [
        rows[0] | {"comment_id": "copy"},
        rows[1] | {"comment_id": "gone", "text": "[deleted]"},
    ]
    rows += [rows[2] | {"comment_id": "answer", "parent_id": "2", "author": "Hotel t0"}]
    for number, row in enumerate(rows[:1120]):
        row["text"] += " idiot" * (number % 4 == 0) + "?" * (number % 9 == 0)
        row["labels"] = {"abuse": "fine" if number % 4 or number == 400 else "abusive"}
    project.night(rows)
    assert len(examples("sql")) >= 20
    for query in examples("sql"):
        assert project.sql(query) or "FROM coverage" in query, query  # Nothing was crawled.


@pytest.mark.parametrize("text", examples("toml"))
def test_every_settings_example_is_valid(tmp_path, text):
    (tmp_path / "belowline.toml").write_text(text)
    assert settings.load(tmp_path / "belowline.toml").schedule.cron
