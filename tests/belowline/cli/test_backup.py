"""Snapshots, backups, analysts, and a Postgres that is not ours."""

import psycopg
import pyarrow.parquet as parquet
import pytest

from belowline.cli import backup
from db.errors import BelowlineError
from db.schema.views import VIEWS
from tests.support.comments import reviews, write_jsonl


@pytest.fixture
def plain_owner(host, database_url):
    """The URL of a role that owns the database and one for Prefect, and may do nothing else."""
    name = database_url.rpartition("/")[2]
    with psycopg.connect(host[1], autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD 'right'")
        admin.execute(f"ALTER DATABASE {name} OWNER TO {name}")
        admin.execute(f"CREATE DATABASE {name}_prefect OWNER {name}")
    return f"postgresql://{name}:right@{database_url.partition('@')[2]}"


def test_a_snapshot_stays_as_it_was_and_an_analyst_reads_only_what_is_public(project, capsys):
    project.night(reviews(400))
    before = project.sql("TABLE predictions ORDER BY 1")
    backup.snapshot("Paper-1", None)
    project.sql("CREATE TABLE own ()")
    backup.analyst("Ann.Example")
    theirs = capsys.readouterr().out.split()[-1]
    project.night(reviews(600))
    backup.snapshot("later", None)
    backup.snapshot("paper_1", project.folder / "out")
    exported = parquet.read_table(project.folder / "out/predictions.parquet").sort_by("comment_id")
    assert [tuple(row.values()) for row in exported.to_pylist()] == before
    assert parquet.read_table(project.folder / "out/comments.parquet").num_rows == 400
    for name, cause in {"later": "never changes", "x; DROP": "name takes"}.items():
        with pytest.raises(BelowlineError, match=cause):
            backup.snapshot(name, None)

    with psycopg.connect(theirs, autocommit=True) as analyst:
        assert analyst.execute("TABLE snapshot_paper_1.predictions ORDER BY 1").fetchall() == before
        calls = ["similar_words('pool', 3)", "similar_comments(1, 3)", "similar_threads(1, 3)"]
        for source in [*calls, "snapshot_later.topics", "thread_vectors"]:
            assert analyst.execute(f"SELECT * FROM {source}").fetchall()
        for view in VIEWS:
            analyst.execute(f"TABLE {view.name}")
        for refused in (
            "TABLE internal.raw_comments",
            "TABLE own",
            "DELETE FROM labels",
            "DROP VIEW runs",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                analyst.execute(refused)


@pytest.mark.operations
def test_a_backup_moves_a_project_to_a_server_where_we_are_no_superuser(
    cli, tmp_path_factory, database_url, plain_owner
):
    write_jsonl(cli.folder / "comments.jsonl", reviews(400))
    cli("run", "comments.jsonl")
    cli(
        "sql",
        """CREATE TYPE mood AS ENUM ('good');
           CREATE TABLE own (mood mood, note text GENERATED ALWAYS AS ('a\tb') STORED);
           INSERT INTO own VALUES ('good');
           CREATE SCHEMA study;
           CREATE TABLE study.codes (id serial PRIMARY KEY, code text NOT NULL DEFAULT '5%');
           CREATE UNIQUE INDEX ON study.codes (lower(code));
           CREATE TABLE uses (code_id int REFERENCES study.codes);
           INSERT INTO study.codes (code) VALUES ('a');
           CREATE VIEW notes AS TABLE own; CREATE VIEW mine AS TABLE comments;
           CREATE MATERIALIZED VIEW lengths AS
               SELECT embedding, embedding OPERATOR(internal.<#>) embedding
               FROM (SELECT embedding::internal.halfvec FROM comment_vectors) AS short""",
    )
    cli("snapshot", "one")
    file = cli.folder / "all.zip"
    assert "secret key" in cli("backup", file).stdout
    assert file.stat().st_mode & 0o777 == 0o600 and "exists" in cli("backup", file, expect=1).stderr
    everything = """SELECT md5(string_agg(concat(m, p, note, s), '' ORDER BY id))
                    FROM mine m JOIN snapshot_one.comments s USING (id)
                    JOIN predictions p ON comment_id = id, notes"""

    other = type(cli)(tmp_path_factory.mktemp("other"))
    for url, cause in {
        plain_owner.replace("right", "wrong"): "password authentication failed",
        plain_owner.rpartition(":")[0] + ":1/none": "that the server is running",
        plain_owner: "CREATE EXTENSION vector",
    }.items():
        other.env["BELOWLINE_DATABASE_URL"] = url
        said = other("status", expect=1).stderr
        assert cause in said and "wrong" not in said and len(said.splitlines()) == 2
    with psycopg.connect(database_url) as admin:
        admin.execute("CREATE EXTENSION vector")
    other("restore", file)
    cli("restore", file, "--replace")
    assert "--replace" in other("restore", file, expect=1).stderr
    (cut := other.folder / "cut.zip").write_bytes(file.read_bytes()[:-9000])
    assert "no whole" in other("restore", cut, "--replace", expect=1).stderr
    other("restore", file, "--replace")
    assert other.value(everything) == cli.value(everything)
    assert other.value("SELECT count(embedding) FROM lengths") == 400
    assert other.rows("sql", "INSERT INTO study.codes DEFAULT VALUES RETURNING *") == [
        {"id": 2, "code": "5%"}
    ]
    for broken in ("study.codes (code) VALUES ('A')", "uses VALUES (9)"):
        assert "violates" in other("sql", f"INSERT INTO {broken}", expect=1).stderr

    write_jsonl(other.folder / "comments.jsonl", reviews(410))
    other("run")
    assert other.value("SELECT count(*) FROM predictions") == 410
    assert other.value("SELECT count(DISTINCT author) FROM comments") <= 50
    other.env["BELOWLINE_SECRET_KEY"] = "another key, long enough"
    assert "another secret key" in other("run", expect=1).stderr
    assert "not the key of this backup" in other("restore", file, "--replace", expect=1).stderr
