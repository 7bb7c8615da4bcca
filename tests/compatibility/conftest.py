import os
import pickle

import pytest
from django.db import connection

from casekeep.operations.backup import tables
from casekeep.operations.embedded import locks
from tests.support import flushing


class Upgrades:
    """The rows that migrating a stored set left. A run's workers share them, since migrating is slow."""

    def __init__(self, folder):
        self.folder = folder

    def keep(self, stored):
        rows = {
            (table, tuple(names)): b"".join(tables.rows(table, names))
            for table, names in tables.columns().items()
            if table not in flushing.KEPT
        }
        with locks.exclusive(self.folder):
            (self.folder / stored.folder.name).write_bytes(pickle.dumps((rows, tables.sequences())))

    def open(self, stored):
        """Fill the database with the set as it is after an upgrade."""
        file = self.folder / stored.folder.name
        with locks.exclusive(self.folder):
            kept = file.read_bytes() if file.exists() else None
        if kept is None:
            stored.load()
            stored.migrate()
            self.keep(stored)
        else:
            fill(*pickle.loads(kept))
            stored.take_up_its_key()
            stored.take_up_its_tokens()


def fill(rows, sequences):
    with connection.cursor() as cursor:
        # As a replica, which has no triggers and checks no references.
        cursor.execute("SET LOCAL session_replication_role = replica")
        for (table, names), text in rows.items():
            columns = ", ".join(f'"{name}"' for name in names)
            cursor.execute(f"DELETE FROM {table}")
            with cursor.copy(f"COPY {table} ({columns}) FROM STDIN") as copy:
                copy.write(text)
        cursor.execute("SET LOCAL session_replication_role TO DEFAULT")
    for name, value in sequences.items():
        tables.raise_sequence(name, value)


@pytest.fixture(scope="session")
def upgrades(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "upgrades"
    folder.mkdir(exist_ok=True)
    return Upgrades(folder)
