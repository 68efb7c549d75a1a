import re
from pathlib import Path

import pytest

from flows import settings
from tests.support.comments import on_subjects

DOCS = Path(__file__).parents[1] / "docs"


def examples(language):
    pages = (page.read_text() for page in sorted(DOCS.glob("*.md")))
    return [block for page in pages for block in re.findall(rf"(?s)```{language}\n(.*?)```", page)]


def test_every_query_gives_rows(project):
    rows = on_subjects(600)
    for number, row in enumerate(rows):
        row["text"] += " idiot" * (number % 4 == 0)
        row["labels"] = {"abuse": "fine" if number % 4 else "abusive"}
    project.night(rows)
    assert len(examples("sql")) >= 5
    for query in examples("sql"):
        assert project.sql(query), query


@pytest.mark.parametrize("text", examples("toml"))
def test_every_settings_example_is_valid(tmp_path, text):
    (tmp_path / "belowline.toml").write_text(text)
    assert settings.load(tmp_path / "belowline.toml").schedule.cron
