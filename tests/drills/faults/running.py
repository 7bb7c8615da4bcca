"""What the drills' commands share."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.instance import Instance


@contextmanager
def throw_away_instance():
    # A drill flushes its broker and erases records, so it must never be given those of a real installation.
    for name in list(os.environ):
        if name in ("DATABASE_URL", "REDIS_URL") or (name.startswith("CASEKEEP_") and name != "CASEKEEP_POSTGRES_BIN"):
            del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="casekeep-drill-") as folder:
        instance = Instance(Path(folder, "home"))
        try:
            yield instance
        finally:
            instance.stop()


def show(figures):
    """Print them, and return whether anything went wrong."""
    for heading, counts in figures.items():
        print(heading.capitalize())
        for name, count in counts.items():
            print(f"  {name.replace('_', ' '):<28}{count:>6}")
    return any(figures["wrongs"].values())
