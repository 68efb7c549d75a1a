"""Puts the report together."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import platformdirs
import vl_convert
from sqlalchemy import Connection

from analysis.report.page import Figure, Report, Section
from db.connection import connect, execute
from db.private import private_file
from db.queries import overview
from flows.project.folder import Project
from flows.report import classifiers, sources, topics
from flows.report.figures import FigureQuery
from flows.runtime.attention import needs_attention
from flows.runtime.wording import counted

_NAMES_IN_A_LINE = 5


def write_report(project: Project, database_url: str, path: Path) -> list[Figure]:
    """Returns the key charts."""
    with connect(database_url) as connection, connect(database_url, schema=None) as public:
        # A night that publishes meanwhile must not give two models to one page.
        execute(public, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        queries = FigureQuery(public)
        key_charts = [classifiers.overview(queries), topics.largest(queries)]
        names = [m.subject for m in overview.current_models(connection) if m.kind == "classifier"]
        sections = [
            Section("At a glance", key_charts),
            sources.section(queries),
            *(classifiers.section(queries, name) for name in sorted(names)),
            topics.section(queries),
            topics.maps(queries),
        ]
        sections = [Section(title, [f for f in figures if f.rows]) for title, figures in sections]
        counts = overview.comment_counts(connection)
        report = Report(
            f"belowline: {project.folder.name}",
            f"{counted(counts.comments, 'comment')} from {counted(counts.outlets, 'outlet')}, "
            f"as of {datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
            needs_attention(project, project.settings(), connection),
            list(_changes(public)),
            [section for section in sections if section.figures],
        )
    with private_file(path) as file:
        file.write(report.as_html(_chart_library()).encode())
    return [figure for figure in key_charts if figure.rows]


def _chart_library() -> str:
    """Returns Vega, Vega-Lite and Vega-Embed. Bundling them takes seconds, so it is done once."""
    path = platformdirs.user_cache_path("belowline") / f"vega-{version('vl-convert-python')}.js"
    if path.exists():
        return path.read_text("utf-8")
    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    bundle = bundle.replace("</script", "<\\/script")
    with suppress(OSError), private_file(path) as file:  # The home folder may be read-only.
        file.write(bundle.encode())
    return bundle


def _changes(public: Connection) -> Iterator[str]:
    """Says what has changed since the night before the last, also in the runs between nights."""
    before = """coalesce((SELECT id FROM runs WHERE flow = 'nightly'
                          ORDER BY id DESC OFFSET 1 LIMIT 1), 0)"""
    counts = f"""SELECT sum(rows_new)::int8, sum(rows_changed)::int8 FROM source_runs
                 WHERE run_id > {before}"""
    new, changed = execute(public, counts).one()
    if new or changed:
        yield counted(new, "new comment") + (f", and {changed:,} that changed." if changed else ".")
    models = f"""SELECT m.subject, value FROM models m LEFT JOIN metrics s ON s.model_id = m.id
                 AND member IS NULL AND is_headline AND name = 'balanced_accuracy'
                 WHERE kind = 'classifier' AND m.is_current AND m.run_id > {before} ORDER BY 1"""
    for name, score in execute(public, models):
        yield f"{name} has a new model" + (
            f", with a balanced accuracy of {score:.2f}." if score else "."
        )
    for what, query in {
        "New topics": "SELECT name FROM topics WHERE is_new "
        "AND first_seen_at > now() - interval '7 days' ORDER BY comments DESC",
        "Rising": "SELECT name FROM rising_topics",
    }.items():
        if names := execute(public, query).scalars().all():
            more = f"; and {len(names) - _NAMES_IN_A_LINE} more" * (len(names) > _NAMES_IN_A_LINE)
            yield f"{what}: {'; '.join(names[:_NAMES_IN_A_LINE])}{more}."
