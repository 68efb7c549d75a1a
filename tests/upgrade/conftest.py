"""The released commit, installed beside today's code with the libraries that it was locked to."""

import subprocess
from pathlib import Path

import pytest

RELEASED_COMMIT = "15f6f33"
CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def released_program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    files = subprocess.check_output(["git", "archive", RELEASED_COMMIT], cwd=CHECKOUT)
    subprocess.run(["tar", "-x"], input=files, cwd=folder, check=True)
    subprocess.run(["uv", "sync", "--quiet", "--locked", "--no-dev"], cwd=folder, check=True)
    return folder / ".venv/bin/belowline"
