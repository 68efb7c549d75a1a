"""One HTML file that needs nothing else."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

import jinja2
import platformdirs
import vl_convert

from analysis.report.charts import STYLE, Chart

Rows = list[dict[str, Any]]


class Card(NamedTuple):
    title: str
    note: str
    words: Sequence[str]
    # Each quote is pieces of text, of which every second one is marked.
    quotes: Sequence[Sequence[str]]


@dataclass
class Figure:
    """A chart, cards, or else a table of its rows."""

    title: str
    note: str
    sql: str
    rows: Rows
    chart: Chart | None = None
    cards: list[Card] = field(default_factory=list)
    is_wide: bool = False
    least_width: int = 0  # A narrower screen scrolls.

    def specification(self, width: int | str = "container") -> Chart:
        sizes = {
            "width": width,
            "height": 220,
            "autosize": {"type": "fit-x", "contains": "padding"},
        }
        chart = dict(self.chart or {})
        if "lines" in chart:
            column, pixels = chart.pop("lines")
            chart["height"] = pixels * len({row[column] for row in self.rows})
        return sizes | chart | {"config": STYLE, "data": {"values": self.rows}}

    def as_png(self) -> bytes:
        return vl_convert.vegalite_to_png(self.specification(640), allowed_base_urls=[])


class Section(NamedTuple):
    title: str
    figures: list[Figure]


class Report(NamedTuple):
    title: str
    subtitle: str
    attention: list[str]
    changes: list[str]
    sections: list[Section]

    def as_html(self) -> str:
        loader = jinja2.PackageLoader(__package__, ".")
        templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
        return templates.get_template("page.html").render(report=self, library=_chart_library())


def _chart_library() -> str:
    """Vega, Vega-Lite and Vega-Embed. Bundling them takes seconds, so it is done once."""
    path = platformdirs.user_cache_path("belowline") / f"vega-{version('vl-convert-python')}.js"
    if path.exists():
        return path.read_text("utf-8")
    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    bundle = bundle.replace("</script", "<\\/script")
    with suppress(OSError):  # A container's home folder may be read-only.
        write_whole(path, bundle)
    return bundle


def write_whole(path: Path, text: str) -> None:
    """No reader sees half a file, and only its owner may read it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(
        "w", encoding="utf-8", dir=path.parent, prefix=".", delete=False
    ) as draft:
        try:
            draft.write(text)
            draft.close()
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)
