"""The report's section on volume and validation."""

from analysis.report import charts
from analysis.report.page import Section
from flows.report.figures import FigureQuery, wide


def section(queries: FigureQuery) -> Section:
    last_reads = queries.figure(
        "Last read",
        "What became of every row.",
        """SELECT DISTINCT ON (source) source, run_id AS run, status, rows_read AS read,
               rows_new AS new, rows_changed AS changed, rows_unchanged AS unchanged,
               rows_skipped AS skipped, rows_rejected AS rejected
           FROM source_runs ORDER BY source, run_id DESC""",
    )
    volume = queries.figure(
        "New comments",
        "By the day on which they were collected.",
        """SELECT started_at::date AS day, source, sum(rows_new)::int8 AS comments
           FROM source_runs JOIN runs ON id = run_id
           WHERE started_at > (SELECT max(started_at) - interval '60 days' FROM runs)
           GROUP BY 1, 2 ORDER BY 1, 2""",
        charts.volume(),
    )
    checks = queries.figure(
        "Validation",
        "Checks on each source's new rows, in the last 60 runs.",
        """SELECT source, count(*) AS checks, count(*) FILTER (WHERE NOT success) AS failed,
               string_agg(DISTINCT expectation, '; ') FILTER (WHERE NOT success) AS not_met
           FROM validations WHERE run_id > (SELECT max(id) - 60 FROM runs) GROUP BY 1 ORDER BY 1""",
    )
    gaps = queries.figure(
        "Gaps in the crawl",
        "Look here before you compare outlets.",
        """SELECT outlet, week, comments_fetched, comments_missing, outages, crawls_capped
           FROM coverage WHERE comments_missing + outages + crawls_capped > 0
           ORDER BY week DESC, outlet LIMIT 20""",
    )
    return Section("Sources", [wide(last_reads), volume, checks, wide(gaps)])
