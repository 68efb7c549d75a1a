"""Two ways to drive a project: flows in this process, and the installed command."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import psycopg
import tomlkit

from belowline.cli.app import app
from belowline.services import sources
from belowline.services.runs import run_flow
from flows.project.folder import Project
from tests.support.comments import write_jsonl

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


def add(typed, given):
    sources.add(Project.current(), typed, given)


def command(*arguments):
    """Runs a command in this process, and returns its exit code."""
    return app(list(map(str, arguments)), standalone_mode=False) or 0


class InProcess:
    def __init__(self, folder, database_url):
        self.folder = folder
        self.database_url = database_url

    def write(self, rows, name="comments.jsonl"):
        add(str(write_jsonl(self.folder / name, rows)), {})

    def night(self, rows=None, **options):
        if rows is not None:
            self.write(rows)
        return run_flow("nightly", **options)

    def configure(self, **sources_and_settings):
        sources = {k: v for k, v in sources_and_settings.items() if isinstance(v, dict)}
        settings = {k: v for k, v in sources_and_settings.items() if k not in sources}
        (self.folder / "belowline.toml").write_text(tomlkit.dumps(settings | {"sources": sources}))

    def ask(self, name, **settings):
        """Replaces a classifier's table in belowline.toml."""
        path = self.folder / "belowline.toml"
        document = tomlkit.parse(path.read_text())
        document.setdefault("classifiers", {})[name] = settings
        path.write_text(tomlkit.dumps(document))

    def classify(self, **options):
        from flows.classify.flow import classify

        return classify(**options, return_state=True)

    def collect(self, sources=None, **options):
        """A night's first three stages."""
        from flows.clean.flow import clean
        from flows.collect.flow import collect
        from flows.validate.flow import validate

        collect(sources, **options, return_state=True)
        validate(return_state=True)
        clean(return_state=True)

    def sql(self, query, *parameters):
        with psycopg.connect(self.database_url) as connection:
            cursor = connection.execute(query, parameters or None)
            return cursor.fetchall() if cursor.description is not None else None

    def value(self, query, *parameters):
        [(value,)] = self.sql(query, *parameters)
        return value

    def counts(self):
        """Of the last read: new, changed, unchanged, skipped, rejected."""
        [(read, *counts)] = self.sql(
            """SELECT rows_read, rows_new, rows_changed, rows_unchanged, rows_skipped, rows_rejected
               FROM source_runs ORDER BY run_id DESC, source DESC LIMIT 1"""
        )
        assert read == sum(counts)
        return tuple(counts)

    def stages(self):
        """Of the last run: status and rows taken up."""
        rows = self.sql(
            "SELECT stage, status, rows_in FROM run_stages WHERE run_id = (SELECT max(id) "
            "FROM runs)"
        )
        return {stage: (status, rows_in) for stage, status, rows_in in rows}


class CommandLine:
    def __init__(self, folder, program=None):
        self.folder = folder
        self.program = program or Path(sys.executable).with_name("belowline")
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("BELOWLINE_")}

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [self.program, *arguments], cwd=self.folder, env=self.env, **pipes | options
        )

    def __call__(self, *arguments, expect=0, input=""):
        process = self.start(*arguments, stdin=subprocess.PIPE)
        out, err = process.communicate(input, timeout=300)
        assert "Traceback" not in err, err
        assert process.returncode == expect, out + err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def rows(self, *arguments):
        lines = self(*arguments, "--format", "jsonl").stdout.splitlines()
        return [json.loads(line) for line in lines]

    def value(self, query):
        [row] = self.rows("sql", query)
        return next(iter(row.values()))

    def processes_left(self):
        """Those that work in the project's folder or name it: servers, guards and workers."""
        here = str(self.folder)
        return [
            process.info["cmdline"]
            for process in psutil.process_iter(["cwd", "cmdline"])
            if any(
                here in (part or "")
                for part in [process.info["cwd"], *(process.info["cmdline"] or [])]
            )
        ]


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return result
