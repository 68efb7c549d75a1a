"""Figures from queries on the public views, which users can run as they are shown."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from inspect import cleandoc
from typing import Any

import numpy as np
from psycopg import sql
from psycopg.rows import dict_row
from sqlalchemy import Connection

from analysis.report.charts import Chart
from analysis.report.page import Figure
from analysis.report.planes import on_a_plane
from analysis.text.sentences import shorten
from db.connection import driver

_QUOTE_CHARACTERS = 240


@dataclass(frozen=True)
class FigureQuery:
    connection: Connection

    def figure(
        self, title: str, note: str, query: str, chart: Chart | None = None, **values: object
    ) -> Figure:
        """`values` fill the query's braces as literals."""
        text = sql.SQL(cleandoc(query)).format(**values).as_string(driver(self.connection))
        rows = (
            driver(self.connection).cursor(row_factory=dict_row).execute(text.encode()).fetchall()
        )
        return Figure(
            title, note, text, [{k: _plain(v) for k, v in row.items()} for row in rows], chart
        )


def wide(figure: Figure) -> Figure:
    figure.is_wide = True
    return figure


def flattened(figure: Figure, groups: str | None = None) -> Figure:
    """Puts `x` and `y` in place of each row's `embedding`. A plane needs three points."""
    rows = figure.rows = figure.rows if len(figure.rows) >= 3 else []
    if rows:
        vectors = np.array([row.pop("embedding") for row in rows])
        points = on_a_plane(vectors, [row[groups] for row in rows] if groups else None)
        for row, (x, y) in zip(rows, points.round(3).tolist(), strict=True):
            row |= {"x": x, "y": y}
    return figure


def marked(text: str, words: Collection[str]) -> list[str]:
    """Returns pieces of the text, of which every second is one of the words."""
    choices = "|".join(map(re.escape, words)) or "(?!)"
    return re.split(rf"(?i)(?<!\w)({choices})(?!\w)", shorten(text, _QUOTE_CHARACTERS))


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 3)
    return value if isinstance(value, int | str | list | None) else str(value)
