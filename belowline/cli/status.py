"""`belowline status`."""

from belowline.cli.output import print_attention, print_table
from db.queries import overview
from db.queries.project import key_fingerprint
from flows.project.folder import Project, SecretKeyError
from flows.runtime import summary
from flows.runtime.summary import Table
from flows.runtime.terminal import inert
from flows.runtime.wording import counted

_RUNS_SHOWN = 5


def status() -> None:
    project = Project.current()
    settings = project.settings()
    with project.connection() as connection:
        counts = overview.comment_counts(connection)
        reads = overview.last_reads(connection, list(settings.sources))
        runs = overview.last_runs(connection, _RUNS_SHOWN)
        tables = [
            summary.source_table(reads)._replace(title="Sources, as last read"),
            Table("Last runs", ["run", "flow", "status", "started", "seconds"], runs),
            Table(
                "Current models",
                ["id", "kind", "subject", "trained", "comments"],
                overview.current_models(connection),
            ),
            summary.score_table(connection),
        ]
        attention = summary.attention(connection, list(settings.sources))
        try:
            _ = key_fingerprint(connection) and project.secret_key(connection)
        except SecretKeyError as error:
            attention.insert(0, str(error).replace("\n", " "))

    held = f"{counted(counts.comments, 'comment')} from {counted(counts.outlets, 'outlet')}"
    print(f"{inert(str(project.folder))}: {held}")
    print(
        f"Schedule: {settings.schedule.cron} ({settings.schedule.timezone}), while `belowline "
        f"serve` runs"
    )
    for table in tables:
        if table.rows:
            print_table(table.columns, table.rows, table.title)
    print_attention(attention)
    if not attention:
        print("\nNothing needs attention.")
