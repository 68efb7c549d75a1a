"""A project and a backup that the released commit made, opened by today's code."""

import shutil
from types import SimpleNamespace

import psycopg
import pytest

from db.schema import migrations
from db.server.embedded import EmbeddedPostgres
from tests.support.comments import reviews, write_jsonl
from tests.support.crawls import article, links, remarks
from tests.support.projects import CommandLine, eventually
from tests.support.web import Site

pytestmark = pytest.mark.upgrade

ARTICLES, REMARKS = 8, 3
ERASED = "Ann Example"
# The released shares were wrong, and are estimated anew.
ALL_RELATIONS = """
    SELECT format('%I.%I', table_schema, table_name),
           string_agg(quote_ident(column_name), ', ' ORDER BY ordinal_position)
    FROM information_schema.columns
    WHERE table_schema NOT IN ('internal', 'pg_catalog', 'information_schema')
      AND (table_schema, table_name) <> ('public', 'prevalence') GROUP BY 1"""


def export(count):
    rows = reviews(count)
    for number, row in enumerate(rows):
        del row["about"]
        row["text"] += " what an idiot" * (number % 4 == 0)
        row["likes"] = number % 7
        row["labels"] = {"abuse": "fine" if number % 4 else "abusive"} if number < 400 else None
    for row in rows[10:13]:
        row["author"] = ERASED
    return rows


def database(folder):
    """Without a command, which would migrate it."""
    return EmbeddedPostgres(folder / ".belowline/postgres").running()


def contents(folder, relations=None):
    """The rows of all that users see. `relations` names the columns to look at."""
    with database(folder) as url, psycopg.connect(url) as connection:
        relations = relations or dict(connection.execute(ALL_RELATIONS))
        query = "SELECT shown::text FROM (SELECT {} FROM {}) AS shown ORDER BY 1".format
        return relations, {
            name: connection.execute(query(columns, name)).fetchall()
            for name, columns in relations.items()
        }


@pytest.fixture(scope="module")
def before(released_program, tmp_path_factory):
    cli = CommandLine(tmp_path_factory.mktemp("before"), released_program)
    with Site() as site:
        site.pages["/"] = links(*(f"/news/story-{n}" for n in range(ARTICLES)))
        for n in range(ARTICLES):
            comments = remarks(*range(n * REMARKS, (n + 1) * REMARKS))
            site.pages[f"/news/story-{n}"] = article(f"Story {n}", comments)
        write_jsonl(cli.folder / "reviews.jsonl", export(700))
        write_jsonl(cli.folder / "unseen.jsonl", reviews(40, start=2000))
        (cli.folder / "belowline.toml").write_text(
            '[sources.reviews]\npath = "reviews.jsonl"\n\n'
            f'[sources.gazette]\nurl = "{site.url}/"\ndelay_seconds = 0\nmax_pages = 6\n'
        )
        settings = (cli.folder / "belowline.toml").read_text()
        (cli.folder / "belowline.toml").write_text(settings.partition("[sources.gazette]")[0])
        cli("run")
        cli("forget", "--author", ERASED, "--yes")
        (cli.folder / "belowline.toml").write_text(settings)
        cli("run")
        assert cli.value("SELECT sum(pages_waiting)::int FROM coverage") > 0

        cli("pin", "abuse")
        first, second, third = (t["id"] for t in cli.rows("sql", "SELECT id FROM topics LIMIT 3"))
        cli("topics", "rename", str(first), "My own name")
        cli("topics", "merge", str(second), str(first))
        cli("topics", "hide", str(third))
        cli(
            "sql",
            """INSERT INTO labels (comment_id, classifier, label) VALUES (500, 'abuse', 'abusive');
               CREATE TABLE notes AS SELECT id, left(text, 20) FROM comments WHERE id < 5;
               CREATE VIEW long_comments AS SELECT * FROM comments WHERE length(text) > 110;
               CREATE VIEW of_abuse AS SELECT classifier FROM prevalence GROUP BY 1""",
        )
        cli("snapshot", "paper")
        cli("backup", "backup.zip")
        relations, rows = contents(cli.folder)
        assert all(rows[f"public.{name}"] for name in ("long_comments", "labels", "topics"))
        yield SimpleNamespace(
            cli=cli,
            site=site,
            relations=relations,
            rows=rows,
            predictions={n: cli.rows("predict", n, "unseen.jsonl") for n in ("abuse", "outlet")},
        )


def predicted(cli, classifier):
    rows = cli.rows("predict", classifier, "unseen.jsonl")
    return [{key: value for key, value in row.items() if key != "score"} for row in rows]


def copy_of(before, folder):
    shutil.copytree(before.cli.folder, folder, dirs_exist_ok=True)
    return CommandLine(folder)


def restored(before, folder):
    cli = CommandLine(folder)
    cli("restore", before.cli.folder / "backup.zip")
    for name in ("reviews.jsonl", "unseen.jsonl"):
        shutil.copy(before.cli.folder / name, folder)
    return cli


@pytest.mark.parametrize("opened", [copy_of, restored])
def test_it_opens_whole_predicts_the_same_and_goes_on(before, tmp_path, opened):
    cli = opened(before, tmp_path)
    cli("status")
    assert contents(tmp_path, before.relations)[1] == before.rows
    for classifier, expected in before.predictions.items():
        assert predicted(cli, classifier) == expected
    overall = "SELECT sum(labelled)::int FROM prevalence WHERE label = 'abusive'"
    assert cli.value(overall) == cli.value(
        "SELECT count(*) FROM labels WHERE picked_as IS DISTINCT FROM 'informative'"
    )
    assert cli.value("SELECT count(*) FROM of_abuse") > 0
    assert cli.value("SELECT count(*) FROM predictions WHERE label <> '' AND score IS NULL") == 0

    stored = cli.value("SELECT count(*) FROM comments")
    crawled = {row["url"] for row in cli.rows("sql", "SELECT url FROM threads")} - {None}
    new = [*export(705)[700:], reviews(1, start=705)[0] | {"author": ERASED}]
    with (tmp_path / "reviews.jsonl").open("a") as file:
        file.write(write_jsonl(tmp_path / "new.jsonl", new).read_text())
    settings = tmp_path / "belowline.toml"
    settings.write_text(settings.read_text().replace("max_pages = 6", ""))
    cli("run")

    waited = (ARTICLES - len(crawled)) * REMARKS
    last = "run_id = (SELECT max(id) FROM runs)"
    assert cli.rows(
        "sql", f"SELECT rows_new, rows_changed FROM source_runs WHERE {last} ORDER BY source"
    ) == [{"rows_new": waited, "rows_changed": 0}, {"rows_new": 5, "rows_changed": 0}]
    taken_up = cli.rows("sql", f"SELECT stage, rows_in FROM run_stages WHERE {last}")
    assert {row["stage"]: row["rows_in"] for row in taken_up}.items() >= dict.fromkeys(
        ["validate", "clean", "words", "topics"], waited + 5
    ).items()
    assert cli.value("SELECT count(*) FROM comments") == stored + waited + 5
    assert cli.value("SELECT count(*) FROM topics WHERE name = 'My own name'") == 1
    assert predicted(cli, "abuse") == before.predictions["abuse"]

    # Read from its start, the file still holds nothing new, and the erased author stays out.
    write_jsonl(tmp_path / "reviews.jsonl", export(705)[::-1])
    cli("run")
    counts = "rows_new, rows_changed, rows_unchanged, rows_skipped"
    [read] = cli.rows("sql", f"SELECT {counts} FROM source_runs WHERE {last} AND source ~ 'rev'")
    assert list(read.values()) == [0, 0, 702, 3]


@pytest.mark.parametrize("table", ["raw_comments", "forgotten", "comments"])
def test_a_migration_that_is_killed_changes_nothing(before, tmp_path, table):
    """A lock on a table holds the migration at that step, until it is killed."""
    cli = copy_of(before, tmp_path)
    with database(tmp_path) as url, psycopg.connect(url) as holder:
        holder.execute(f"LOCK TABLE internal.{table} IN EXCLUSIVE MODE")
        migration = cli.start("status")
        eventually(lambda: holder.execute("SELECT FROM pg_locks WHERE NOT granted").rowcount)
        migration.kill()
        migration.communicate()
    released = CommandLine(tmp_path, before.cli.program)
    assert released.value("TABLE internal.alembic_version") == "0001"
    assert contents(tmp_path) == (before.relations, before.rows)
    assert cli.value("TABLE internal.alembic_version") == migrations.REVISIONS[-1]
    assert contents(tmp_path, before.relations)[1] == before.rows
