"""Small tools for the processes that Casekeep starts."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from casekeep.operations.embedded.home import Home

SOURCE_ROOT = Path(__file__).resolve().parents[3]


def is_checkout() -> bool:
    """Whether this code runs from its repository, and not from an installed wheel."""
    return (SOURCE_ROOT / "manage.py").exists() and (SOURCE_ROOT / "pyproject.toml").exists()


def child_environment(home: Home) -> dict[str, str]:
    """The environment in which a Python child finds this code and this home from any folder."""
    environment = os.environ | {"CASEKEEP_HOME": str(home.path), "PYTHONUNBUFFERED": "1"}
    if is_checkout():
        paths = [str(SOURCE_ROOT), os.environ.get("PYTHONPATH", "")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    return environment


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def last_line(log: Path) -> str:
    """The last line of a log, which usually says why the program ended."""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 2000))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2]
