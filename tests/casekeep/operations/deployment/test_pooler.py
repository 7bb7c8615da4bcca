"""What a connection does behind a pooler and without one. `scripts/soak --hosts` uses a real PgBouncer."""

from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from django.db import connection

from casekeep.operations import database
from core.db.postgres import base

LOCK = 7


@pytest.fixture
def connect(db, monkeypatch):
    def connect(*, pooled, **options):
        if pooled:
            # As a pooler does.
            monkeypatch.setattr(type(connection.connection.info), "backend_pid", 0)
        new = stack.enter_context(closing(connection.copy()))
        new.settings_dict["OPTIONS"] |= options
        new.ensure_connection()
        return new

    with ExitStack() as stack:
        yield connect


def changed_in_session(new):
    return {name for (name,) in new.connection.execute("SELECT name FROM pg_settings WHERE source = 'session'")}


def test_a_session_is_changed_only_if_it_is_not_a_poolers(connect):
    assert changed_in_session(connect(pooled=False)) >= {"plan_cache_mode", *base.SERVER_TIMEOUTS}
    assert not changed_in_session(connect(pooled=True))


def test_the_operators_own_time_outs_are_kept(connect):
    new = connect(pooled=False, options="-c tcp_user_timeout=5000", keepalives_idle="77")
    assert changed_in_session(new) & base.SERVER_TIMEOUTS.keys() == base.SERVER_TIMEOUTS.keys() - {"tcp_user_timeout"}
    parameters = new.connection.info.get_parameters()
    assert (parameters["keepalives_idle"], parameters["keepalives_interval"]) == ("77", "5")


@pytest.mark.parametrize(
    ("pooled", "autocommit", "held"), [(False, True, [(True,)]), (True, False, [(False,)]), (True, True, [])]
)
def test_behind_a_pooler_no_cursor_outlasts_its_transaction(connect, pooled, autocommit, held):
    new = connect(pooled=pooled)
    new.set_autocommit(autocommit)
    with new.chunked_cursor() as cursor:
        cursor.execute("SELECT generate_series(1, 2)")
        assert new.connection.execute("SELECT is_holdable FROM pg_cursors WHERE name <> ''").fetchall() == held
        assert cursor.fetchall() == [(1,), (2,)]


def test_behind_a_pooler_a_connection_is_replaced_once_another_server_answers_on_it(connect):
    new = connect(pooled=True)

    def connection_of_next_request():
        new.close_if_unusable_or_obsolete()
        with new.cursor():
            return new.connection

    first = new.connection
    assert connection_of_next_request() is first
    new._server_started_at -= 1
    assert connection_of_next_request() is not first


def test_waiting_for_a_lock_takes_up_none_of_a_poolers_connections(connect, monkeypatch):
    holder, waiter, in_transaction = connect(pooled=False), connect(pooled=False), []

    def pause(seconds):
        in_transaction.append(bool(waiter.connection.info.transaction_status))
        holder.connection.execute("SELECT pg_advisory_unlock(%s)", [LOCK])

    holder.connection.execute("SELECT pg_advisory_lock(%s)", [LOCK])
    monkeypatch.setattr(connection, "copy", lambda: waiter)
    monkeypatch.setattr(database, "time", SimpleNamespace(sleep=pause))
    with database.advisory_lock(LOCK) as taken:
        assert taken
        assert holder.connection.execute("SELECT pg_try_advisory_lock(%s)", [LOCK]).fetchone() == (False,)
    assert in_transaction == [False]
