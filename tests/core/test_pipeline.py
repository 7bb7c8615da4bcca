"""Statements that travel with the next one do what they would have done alone."""

from contextlib import closing, suppress

import pytest
from django.db import (
    DatabaseError,
    DataError,
    IntegrityError,
    InternalError,
    OperationalError,
    connection,
    transaction,
)
from django.db.transaction import TransactionManagementError

from core.db import prepared
from core.db.postgres import pipeline
from core.db.postgres.base import WatchedConnection
from core.db.transactions import action, without_savepoints
from retention.models import Scope

in_a_transaction = pytest.mark.django_db


@pytest.fixture
def numbers(django_db_setup, django_db_blocker):
    """Real commits, to a table that goes with the connection. Returns a function that reads it."""
    with django_db_blocker.unblock(), closing(connection):
        connection.cursor().execute("CREATE TEMPORARY TABLE numbers (number integer PRIMARY KEY)")
        yield lambda: [number for (number,) in prepared.rows("SELECT number FROM numbers ORDER BY 1")]


def add(number):
    prepared.send("INSERT INTO numbers VALUES (%s)", [number])


def test_queued_statements_and_their_commit_take_one_round_trip(numbers, monkeypatch):
    trips, exchange = [], pipeline.PipelinedConnection._exchange
    monkeypatch.setattr(pipeline.PipelinedConnection, "_exchange", lambda *given: trips.append(1) or exchange(*given))
    with transaction.atomic():
        add(1)
        add(2)
        prepared.send("UPDATE numbers SET number = number * 10")
    assert len(trips) == 1
    assert numbers() == [10, 20]


def test_savepoints_take_no_round_trip_of_their_own(numbers, monkeypatch):
    trips, watched = [], WatchedConnection._watched
    with transaction.atomic():
        monkeypatch.setattr(WatchedConnection, "_watched", lambda *given: trips.append(1) or watched(*given))
        with transaction.atomic(), transaction.atomic():
            assert numbers() == []
        with transaction.atomic():
            add(1)
        assert len(trips) == 2
    assert numbers() == [1]


def test_a_write_that_was_queued_before_a_savepoint_fails_outside_its_block(numbers):
    with pytest.raises(IntegrityError), transaction.atomic():
        add(1)
        add(1)
        with transaction.atomic():
            pytest.fail("The block could take the failure for its own.")


def test_a_failure_that_is_swallowed_in_a_savepoint_undoes_that_block_alone(numbers):
    with transaction.atomic():
        add(1)
        with pytest.raises(InternalError), transaction.atomic():
            add(2)
            with suppress(DatabaseError):
                prepared.rows("SELECT 1 / 0")
        with suppress(KeyError), transaction.atomic():
            with transaction.atomic():
                add(3)
            with transaction.atomic():
                pass
            raise KeyError
        add(4)
    assert numbers() == [1, 4]


def test_queries_that_are_asked_ahead_each_see_their_own_moment(numbers):
    with transaction.atomic():
        before = prepared.ask("SELECT count(*) FROM numbers")
        add(1)
        after, failing = prepared.ask("SELECT count(*) FROM numbers"), "SELECT 1 / (number - 1) FROM numbers"
        assert (after(), before()) == ([(1,)], [(0,)])
    with pytest.raises(DataError), transaction.atomic():
        prepared.ask(failing)()


def test_outside_a_transaction_nothing_is_queued(numbers):
    add(1)
    with pytest.raises(IntegrityError):
        add(1)


def test_a_queued_statement_that_fails_undoes_its_transaction_and_runs_no_hook(numbers):
    committed = []
    with pytest.raises(IntegrityError), transaction.atomic():
        transaction.on_commit(lambda: committed.append(True))
        add(1)
        add(1)
        prepared.send("DELETE FROM numbers")
    assert (numbers(), committed) == ([], [])
    # Its preparation was skipped with the rest.
    prepared.send("DELETE FROM numbers")


def test_a_failure_that_a_later_statements_caller_swallows_still_stops_the_commit(numbers):
    with pytest.raises(InternalError), transaction.atomic():
        add(1)
        add(1)
        with suppress(DatabaseError):
            numbers()
    assert numbers() == []


def test_a_rollback_drops_only_what_was_queued_in_its_block(numbers):
    with suppress(KeyError), transaction.atomic():
        add(9)
        raise KeyError
    with transaction.atomic():
        add(1)
        with suppress(KeyError), transaction.atomic():
            add(1)
            raise KeyError
        with pytest.raises(IntegrityError), transaction.atomic():
            add(2)
            add(2)
        add(3)
    assert numbers() == [1, 3]


def test_a_lost_connection_is_an_error_and_the_next_one_works(numbers):
    with pytest.raises(OperationalError), transaction.atomic():
        prepared.send("SELECT pg_terminate_backend(pg_backend_pid())")
        add(1)
    assert prepared.rows("SELECT 1") == [(1,)]


def test_a_connection_that_is_interrupted_before_its_replies_is_closed(numbers, monkeypatch):
    def interrupt(_):
        raise TimeoutError

    monkeypatch.setattr(pipeline.generators, "fetch_many", interrupt)
    with pytest.raises(TimeoutError):
        numbers()
    assert connection.connection.closed


def test_the_server_keeps_a_bounded_number_of_plans(numbers, monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_PREPARED", 3)
    for number in [*range(8), 0]:
        assert prepared.rows(f"SELECT {number}") == [(number,)]
    assert prepared.rows("SELECT count(*) FROM pg_prepared_statements")[0][0] <= 3


@in_a_transaction
def test_the_orm_sees_what_was_queued_as_it_was_then():
    scope = prepared.insert(Scope(name="returns", providers=["acme"]))
    scope.providers.append("other")
    assert Scope.objects.get(name="returns").providers == ["acme"]


@in_a_transaction
def test_a_value_that_cannot_be_sent_fails_at_once_and_spoils_nothing():
    prepared.insert(Scope(name="returns"))
    with pytest.raises(DataError):
        prepared.send("SELECT %s::text", ["\0"])
    assert Scope.objects.filter(name="returns").exists()


@in_a_transaction
def test_only_the_outermost_action_goes_without_its_savepoint():
    @action
    def refused():
        prepared.insert(Scope(name="refused"))
        raise KeyError

    @action
    def tolerant():
        with suppress(KeyError):
            refused()
        prepared.insert(Scope(name="kept"))

    with without_savepoints():
        assert action(lambda: connection.savepoint_ids[-1])() is None
        tolerant()
    with pytest.raises(TransactionManagementError), transaction.atomic(), without_savepoints(), suppress(KeyError):
        refused()
    assert list(Scope.objects.filter(name__in=["kept", "refused"]).values_list("name", flat=True)) == ["kept"]


def test_outside_a_transaction_a_commit_that_fails_says_why(numbers):
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE numbers ADD other integer DEFAULT 0 UNIQUE DEFERRABLE INITIALLY DEFERRED")

    with pytest.raises(IntegrityError):
        prepared.send("INSERT INTO numbers VALUES (1), (2)")

    assert numbers() == []
