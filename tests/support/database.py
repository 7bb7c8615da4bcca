"""A throw-away PostgreSQL for each test process, started by the first test that needs it."""

import shutil
import signal
from urllib.parse import quote

import pytest
from django.conf import settings
from django.db import connection, connections

from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.postgres import Cluster
from tests.support.instance import template_home


def pytest_configure():
    # A run that is terminated, as by a time limit, still stops the servers it started.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.fixture(scope="session")
def postgres():
    """A running copy of a cluster whose database is already migrated."""
    cluster = Cluster(Home(settings.CASEKEEP_HOME), durable=False)
    shutil.copytree(Home(template_home()).database, cluster.home.database)
    # It would measure tables whose rows are not yet committed, and plans would then be made for empty tables.
    (cluster.home.database / "postgresql.auto.conf").write_text("autovacuum = off\n")
    with cluster.in_use():
        yield cluster
        connections.close_all()


@pytest.fixture(scope="session")
def django_db_setup(postgres, django_test_environment):
    """Replaces pytest-django's own, which would migrate again."""


@pytest.fixture
def database_url(transactional_db):
    """The test's own database, for another process to use as DATABASE_URL."""
    return url_of(connection.settings_dict)


def url_of(database):
    return f"postgresql://{database['USER']}@/{database['NAME']}?host={quote(database['HOST'])}"
