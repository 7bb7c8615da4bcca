"""The sandbox's database: made quickly from a cached copy, and put back as it was between tests."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from django.apps import apps
from django.conf import settings
from django.db import connection, connections

from casekeep.operations import database
from casekeep.operations.embedded import locks
from casekeep.operations.embedded.binaries import postgres_folder
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.postgres import NAME, Cluster

SNAPSHOT = "snapshot"


@contextmanager
def migrated(cache: Path | None) -> Iterator[None]:
    """Keep a newly migrated database running for the block."""
    cluster = Cluster(Home(settings.CASEKEEP_HOME), durable=False)
    if cache:
        _fill_from_cache(cluster, cache)
    with _running(cluster):
        if not cache:
            database.migrate()
        yield


def take_snapshot() -> None:
    connections.close_all()
    _administer(f"CREATE DATABASE {SNAPSHOT} TEMPLATE {NAME}")


def restore_snapshot() -> None:
    """This ends every connection, so nothing that is still under way can write into the new database."""
    connections.close_all()
    _administer(f"DROP DATABASE IF EXISTS {NAME} WITH (FORCE)", f"CREATE DATABASE {NAME} TEMPLATE {SNAPSHOT}")


def schema_fingerprint() -> str:
    """A hash of everything that decides what a newly migrated cluster holds."""
    folders = (Path(app.path, "migrations") for app in apps.get_app_configs())
    files = [
        postgres_folder(Home(settings.CASEKEEP_HOME)) / "initdb",
        Path(apps.get_app_config("retention").path, "defaults.py"),
        *(file for folder in folders for file in sorted(folder.glob("*.py"))),
    ]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


@contextmanager
def _running(cluster: Cluster) -> Iterator[None]:
    with cluster.in_use():
        try:
            yield
        finally:
            connections.close_all()


def _fill_from_cache(cluster: Cluster, cache: Path) -> None:
    """Of sandboxes that start together, one migrates and the others wait for its copy."""
    cached = cache / f"cluster-{schema_fingerprint()}"
    cache.mkdir(parents=True, exist_ok=True)
    with locks.exclusive(cache):
        if cached.exists():
            shutil.copytree(cached, cluster.home.database)
            return
        with _running(cluster):
            database.migrate()
        for outdated in cache.glob(f"cluster-{'[0-9a-f]' * 16}"):
            shutil.rmtree(outdated, ignore_errors=True)
        # Copied aside and renamed, so that an interruption leaves no half of one.
        with tempfile.TemporaryDirectory(dir=cache) as draft:
            shutil.copytree(cluster.home.database, Path(draft, cached.name)).rename(cached)


def _administer(*statements: str) -> None:
    own = connection.settings_dict
    with psycopg.connect(host=own["HOST"], port=own["PORT"], user=own["USER"], dbname="postgres") as session:
        session.autocommit = True
        for statement in statements:
            session.execute(statement)
