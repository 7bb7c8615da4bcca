"""The plugin, in a project of somebody else's."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.client.testing.conftest import COMMAND
from tests.support.instance import CHECKOUT, eventually

EXAMPLE = CHECKOUT / "client/examples/test_refunds.py"
ENDING = """
import os, pathlib, psutil, signal

def test_that_loses_nothing(casekeep):
    casekeep.lose_response("refund")

def test_that_is_cut_short(casekeep):
    pathlib.Path("servers").write_text(" ".join(str(each.pid) for each in psutil.Process().children(recursive=True)))
    os.killpg(0, signal.{name})
    signal.pause()
"""


class Project:
    def __init__(self, folder, temporary):
        self.folder, self.temporary = folder, temporary
        self.cache = folder / ".pytest_cache/d/casekeep"
        (folder / "pytest.ini").write_text(f"[pytest]\ncasekeep_command = {shlex.join(COMMAND)}\n")

    def pytest(self, *arguments, **environment):
        own = {
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTHONPATH": os.pathsep.join(map(str, [CHECKOUT, CHECKOUT / "client"])),
            "TMPDIR": str(self.temporary),
        }
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        return subprocess.run(
            [sys.executable, "-m", "pytest", "-p", "pytest_casekeep", "-v", *arguments],
            cwd=self.folder,
            env=inherited | own | environment,
            capture_output=True,
            text=True,
            start_new_session=True,
            check=False,
        )

    def homes(self):
        return list(self.temporary.glob("casekeep-sandbox-*"))

    def check_nothing_is_left(self):
        servers = [int(pid) for pid in (self.folder / "servers").read_text().split()]
        assert len(servers) > 1
        eventually(lambda: not any(map(is_running, servers)), "the sandbox and its PostgreSQL to stop")
        assert self.homes() == []


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def project(tmp_path):
    with tempfile.TemporaryDirectory() as temporary:
        yield Project(tmp_path, Path(temporary))


def test_the_example_passes_apart_from_the_users_own_installation_and_a_kill_leaves_nothing(project, fill_cache, stub):
    fill_cache(project.cache)
    shutil.copy(EXAMPLE, project.folder)
    (project.folder / "test_the_end.py").write_text(ENDING.format(name="SIGKILL"))
    own, heard = project.folder / "own", []
    elsewhere = stub(heard.append).url
    ran = project.pytest(
        CASEKEEP_HOME=str(own / "home"),
        CASEKEEP_LEDGER=str(own / "ledger"),
        CASEKEEP_PRODUCTION="true",
        CASEKEEP_URL=elsewhere,
        CASEKEEP_TOKEN="the-users-own",
        DATABASE_URL=f"postgresql:///casekeep?host={own}",
        REDIS_URL=f"unix://{own}/redis.sock",
        PGSERVICE="the-users-own",
        DJANGO_SETTINGS_MODULE="their.settings",
        XDG_DATA_HOME=str(own),
        http_proxy=elsewhere,
        no_proxy="example.com",
    )
    assert re.findall(r"PASSED|FAILED|ERROR", ran.stdout) == ["PASSED"] * 3 + ["FAILED"], ran.stdout
    assert ran.returncode == -signal.SIGKILL
    assert (own.exists(), heard) == (False, [])
    project.check_nothing_is_left()


def test_it_loads_nothing_until_it_is_used_and_then_says_what_to_install(project):
    (project.folder / "test_it.py").write_text(
        "import sys\n"
        "def test_without(): assert {'casekeep', 'casekeep_client', 'httpx'}.isdisjoint(sys.modules)\n"
        "def test_with(casekeep): pass\n"
    )
    ran = project.pytest("-o", "casekeep_command=not-installed")
    assert "1 passed, 1 error" in ran.stdout
    assert "`not-installed` was not found. It comes with Casekeep's server." in ran.stdout
    assert "Traceback" not in ran.stdout


@pytest.mark.long
def test_parallel_workers_migrate_once_and_ctrl_c_leaves_nothing(project):
    shutil.copy(EXAMPLE, project.folder)
    ran = project.pytest("-p", "xdist", "--numprocesses=2")
    assert "3 passed" in ran.stdout, ran.stdout
    assert (len(list(project.cache.iterdir())), project.homes()) == (1, [])

    (project.folder / "test_the_end.py").write_text(ENDING.format(name="SIGINT"))
    ran = project.pytest("test_the_end.py")
    assert ran.returncode == pytest.ExitCode.INTERRUPTED
    assert "`lose_response` lost nothing: the agent reported no 'refund' after it." in ran.stdout
    project.check_nothing_is_left()
