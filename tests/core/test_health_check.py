"""The check that a request makes of a kept database connection."""

import math
from contextlib import closing

import pytest
from django.db import DataError, connection

from core.db.postgres import base


@pytest.fixture
def kept(db):
    with closing(connection.copy()) as other:
        other.cursor().execute("SELECT 'earlier'")
        yield other


def ask_about(kept, sql):
    with connection.cursor() as cursor:
        cursor.execute(sql, [kept.connection.info.backend_pid])
        return cursor.fetchone()[0]


@pytest.mark.parametrize(("fresh_for", "last_sent"), [(math.inf, "SELECT 'earlier'"), (-1, "SELECT 1")])
def test_the_server_is_asked_only_once_its_last_answer_is_old(kept, monkeypatch, fresh_for, last_sent):
    monkeypatch.setattr(base, "FRESH_SECONDS", fresh_for)
    assert kept.is_usable()
    assert ask_about(kept, "SELECT query FROM pg_stat_activity WHERE pid = %s") == last_sent


def test_a_connection_that_the_server_has_just_ended_is_not_used(kept, monkeypatch):
    monkeypatch.setattr(base, "FRESH_SECONDS", math.inf)
    assert ask_about(kept, "SELECT pg_terminate_backend(%s, 120000)")
    assert not kept.is_usable()


def test_a_connection_whose_transaction_has_failed_is_not_used(kept, monkeypatch):
    monkeypatch.setattr(base, "FRESH_SECONDS", math.inf)
    with pytest.raises(DataError):
        kept.cursor().execute("BEGIN; SELECT 1 / 0")
    assert not kept.is_usable()
