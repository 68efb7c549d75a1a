import re
import shutil
import subprocess

import pytest
import tomlkit

from db.schema.views import VIEWS
from flows.project.folder import Project
from tests.support.comments import reviews, write_jsonl

pytestmark = pytest.mark.operations

FIELDS = {
    "author": "Zelda Plantedname",
    "email": "zelda@plantedmail.example",
    "url": "https://social.example/zelda-plantedname/posts/1",
    "signature": "Zelda Plantedname",
}
KEY = "plantedkey0123456789"
IN_TEXT = "@plantedmention, x.com/plantedmention or write to someone@plantedaddress.example"


@pytest.mark.skipif(not shutil.which("strace"), reason="it needs strace")
def test_planted_secrets_appear_nowhere_and_a_run_connects_only_to_its_own(cli, site):
    rows = [row | FIELDS | {"text": f"{row['text']} {IN_TEXT}"} for row in reviews(400)]
    rows += [
        rows[0] | {"comment_id": "bad", "created_at": "never"},
        f'{{"author": "{FIELDS["author"]}"',
    ]
    write_jsonl(cli.folder / "comments.jsonl", rows)
    site.pages = {"/api": {"comments": [{"id": 1, "text": "Fine", "by": FIELDS["author"]}]}}
    sources = {"file": {"path": "comments.jsonl"}}
    for name in ("api", "broken"):
        api = f"{site.url}/{name}?key={{env:SITE_KEY}}"
        recipe = {"api": api, "comments": "comments", "text": "text", "author": "by"}
        sources[name] = {"url": site.url, "delay_seconds": 0, "json": recipe}
    (cli.folder / "belowline.toml").write_text(tomlkit.dumps({"sources": sources}))
    cli.env["SITE_KEY"] = KEY
    trace = cli.folder / "trace"
    watch = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,sendto", "-o", trace]
    run = subprocess.run(
        [*watch, cli.program, "run"], cwd=cli.folder, env=cli.env, capture_output=True, text=True
    )
    assert run.returncode == 1 and "broken" in run.stdout, run.stderr
    addresses = re.findall(r'_port=htons\((\d+)\)[^}]*?"([\d.:a-f]+)"', trace.read_text())
    ports = {
        (cli.folder / f".belowline/{name}/port").read_text() for name in ("postgres", "prefect")
    }
    assert set(addresses) == {(port, "127.0.0.1") for port in [*ports, site.url.rpartition(":")[2]]}

    project = Project(cli.folder)
    with project.database() as url:
        dump = project.embedded_postgres.programs / "pg_dump"
        ours, prefects = (
            subprocess.check_output([dump, each], text=True) for each in (url, f"{url}_prefect")
        )
        views = cli(
            "sql", ";".join(f"TABLE {view.name}" for view in VIEWS), "--format", "csv"
        ).stdout
    logs = "".join(
        log.read_text() for log in cli.folder.glob(".belowline/**/*log") if log.is_file()
    )
    shown = prefects + logs + views + run.stdout + run.stderr + project.report_path.read_text()
    assert "plantedmention" in ours and "Run 1 failed" in prefects
    secret_key = project.key_path.read_text()
    assert not re.findall(f"(?i)plantedname|plantedmail|{KEY}|{secret_key}", ours + shown)
    assert not re.findall("(?i)planted(?:mention|address)", shown)


def test_erased_text_is_in_no_file_after_the_next_run(cli):
    def files_with(word):
        files = (path for path in cli.folder.rglob("*") if path.is_file())
        return {path.parent.name for path in files if word.encode() in path.read_bytes()}

    rows = reviews(700)
    for row in rows[:40:2]:
        row |= {"author": "Ann Example", "text": f"{row['text']} xylophone " * 2}
    export = write_jsonl(cli.folder / "comments.jsonl.gz", rows)
    cli("run", export)
    cli("snapshot", "paper")
    # This leaves old files of the log waiting for reuse, with the text in them.
    for _ in range(3):
        cli("sql", "UPDATE internal.comments SET text = text; SELECT pg_switch_wal()")
    assert "pg_wal" in files_with("xylophone")
    cli("forget", "--author", "Ann Example", "--yes")
    assert "removed erased text" in cli("run").stderr
    assert files_with("xylophone") == set()
    assert "removed erased text" not in cli("run").stderr
    cli("forget", "--source", "comments", "--yes")
    cli("run")
    assert files_with("omelette") == set()
    assert "no source" in cli("run", expect=1).stderr
