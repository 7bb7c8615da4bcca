import sys

import pytest

from casekeep.sandbox.database import schema_fingerprint

COMMAND = [sys.executable, "-m", "casekeep.sandbox"]


@pytest.fixture(scope="session")
def fill_cache(migrated_home):
    """Puts the suite's own migrated cluster in a sandbox's cache, which saves migrating again."""

    def fill(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"cluster-{schema_fingerprint()}").symlink_to(migrated_home() / "postgres")
        return folder

    return fill
