"""A throw-away PostgreSQL for each test process, started by the first test that needs it."""

import signal
from urllib.parse import quote

import pytest
from django.conf import settings
from django.db import connection, connections

from casekeep.embedded.home import Home
from casekeep.embedded.postgres import Cluster


def pytest_configure():
    # A run that is terminated, as by a time limit, still stops the servers it started.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.fixture(scope="session")
def postgres():
    cluster = Cluster(Home(settings.CASEKEEP_HOME), durable=False)
    with cluster.in_use():
        yield cluster
        connections.close_all()


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgres):
    """pytest-django asks for this before it creates the test database."""


@pytest.fixture(scope="session")
def django_db_keepdb():
    """The whole cluster is deleted, so a connection left by a thread need not block a DROP."""
    return True


@pytest.fixture
def database_url(transactional_db):
    """The test's own database, for another process to use as DATABASE_URL."""
    return url_of(connection.settings_dict)


def url_of(database):
    return f"postgresql://{database['USER']}@/{database['NAME']}?host={quote(database['HOST'])}"
