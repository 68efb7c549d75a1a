"""`belowline serve`, with clients for its API and its database."""

import signal
from contextlib import contextmanager
from types import SimpleNamespace

import psycopg

from tests.support.comments import made_up, write_jsonl
from tests.support.prefect_api import PrefectApi

NEVER = "0 3 29 2 *"


@contextmanager
def serving(cli, cron=NEVER):
    write_jsonl(cli.folder / "comments.jsonl", made_up(300))
    (cli.folder / "db.py").write_text("raise SystemExit('the wrong module')")
    (cli.folder / "belowline.toml").write_text(
        f'[schedule]\ncron = "{cron}"\ntimezone = "Asia/Tokyo"\n[sources.file]\npath = '
        f'"comments.jsonl"\n'
    )
    cli.env["TMPDIR"] = str(cli.folder)
    (cli.folder / "runner_storage").touch()  # As if another user had run Prefect here before.
    process = cli.start("serve")
    try:
        ui, login, database = (process.stdout.readline().split()[-1] for _ in range(3))
        with psycopg.connect(database, autocommit=True) as sql:
            api = PrefectApi(ui, login)
            yield SimpleNamespace(
                process=process,
                database=database,
                ui=ui,
                login=login,
                api=api,
                value=lambda query: sql.execute(query).fetchone()[0],
            )
    finally:
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=90)[1]
    assert process.returncode == 0 and "Traceback" not in said, (process.returncode, said)
    assert cli.processes_left() == []
