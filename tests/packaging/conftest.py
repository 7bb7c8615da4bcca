"""Casekeep as its users get it: built, and installed away from the checkout."""

import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.instance import CHECKOUT

LEFTOVERS = shutil.ignore_patterns(
    "node_modules", ".git", ".venv", "__pycache__", ".*_cache", ".hypothesis", "build", "dist"
)


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="session")
def ordinary_user():
    """Options that make a process an ordinary user's. Anybody but root already is one."""
    if os.geteuid() != 0:
        return {}
    account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


@pytest.fixture(scope="session")
def python(ordinary_user):
    """An interpreter that the ordinary user can run, which one in root's home is not."""
    for candidate in (os.path.realpath(sys.executable), "/usr/local/bin/python3", "/usr/bin/python3"):
        try:
            check = [candidate, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]
            subprocess.run(check, check=True, cwd="/", **ordinary_user)
        except (OSError, subprocess.CalledProcessError):
            continue
        return candidate
    pytest.fail("No Python 3.11 or newer that 'nobody' can run. Install the system's python3.")


@pytest.fixture(scope="session")
def workshop():
    """A folder that anybody can read, with a space in its name."""
    with tempfile.TemporaryDirectory(prefix="casekeep test ") as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


@pytest.fixture(scope="session")
def repository(workshop):
    """The working tree as a repository of one commit, so that uncommitted changes are tested too."""
    copy = shutil.copytree(CHECKOUT, workshop / "source", ignore=LEFTOVERS)
    clean = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    clean |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "--all"], [*author, "commit", "--message=Snapshot"]):
        run("git", *command, cwd=copy, env=clean)
    return copy


@pytest.fixture(scope="session")
def wheel(repository, workshop):
    """Built from the source distribution, which must therefore be complete too."""
    run(find_uv_bin(), "build", "--python", sys.executable, "--out-dir", workshop / "dist", repository)
    return next((workshop / "dist").glob("*.whl"))


@pytest.fixture(scope="session")
def install(python, workshop):
    """Installs into a new environment with only the declared dependencies, and gives its command."""

    def install(name, source):
        folder = workshop / name
        run(find_uv_bin(), "venv", "--python", python, folder, umask=0o022)
        options = ["--python", folder / "bin/python", "--constraint=constraints.txt"]
        run(find_uv_bin(), "pip", "install", *options, f"casekeep @ {source}", cwd=CHECKOUT, umask=0o022)
        # This compiles the modules that Casekeep loads, which are a small part of what was installed.
        with tempfile.TemporaryDirectory() as home:
            run(folder / "bin/casekeep", "check", cwd="/", env={"CASEKEEP_HOME": home}, umask=0o022)
        return [folder / "bin/casekeep"]

    return install
