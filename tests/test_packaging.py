"""belowline as users get it: installed outside the checkout, with today's dependencies."""

import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.projects import CommandLine

pytestmark = pytest.mark.packaging

CHECKOUT = Path(__file__).parents[1]


@pytest.fixture
def home():
    """Not under pytest's own folder, which no other user may enter."""
    folder = Path(tempfile.mkdtemp(prefix="a home "))
    yield folder
    shutil.rmtree(folder)


def install(requirement, home, *python):
    subprocess.run(["uv", "venv", "--quiet", *python, home / "venv"], check=True, cwd=home)
    install = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", "venv"]
    subprocess.run([*install, requirement], check=True, cwd=home)
    return CommandLine(home, home / "venv/bin/belowline")


def test_the_demo_runs_from_a_git_url(home):
    cli = install(f"git+{CHECKOUT.as_uri()}", home)
    assert "Which comments sound like another outlet?" in cli("demo").stdout


def test_the_demo_runs_from_a_wheel_for_an_ordinary_user_with_an_empty_home(home):
    subprocess.run(["uv", "build", "--quiet", "--wheel", "-o", home, CHECKOUT], check=True)
    is_root = os.geteuid() == 0
    # Root's own Python may lie where nobody else can run it.
    cli = install(next(home.glob("*.whl")), home, *(["--python", "/usr/bin/python3"] * is_root))
    cli.env = {k: v for k, v in cli.env.items() if not k.startswith("XDG_")} | {"HOME": str(home)}
    user = {}
    if is_root:
        nobody = pwd.getpwnam("nobody")
        os.chown(home, nobody.pw_uid, nobody.pw_gid)
        user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    demo = cli.start("demo", **user)
    shown, said = demo.communicate()
    assert demo.returncode == 0, said
    assert "Fetching Postgres" in said and "Which comments sound like another outlet?" in shown
    assert cli.processes_left() == []
