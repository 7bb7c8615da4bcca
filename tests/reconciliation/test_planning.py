"""An attempt's task is written as the attempt changes, and claiming one costs the same however many wait."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from cases.models import Attempt
from core.db import clock
from reconciliation.actions import connector_tasks, planning, rechecks
from reconciliation.models import ConnectorTask
from reconciliation.queries.connector_tasks import unplanned
from tests.reconciliation.payments import Payments

ROWS_READ = """
SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables
WHERE relname IN ('cases_attempt', 'reconciliation_errand')
"""


@pytest.fixture
def payments(world, stub):
    return Payments(world, stub).connect()


def unknown(world, count=1):
    return [world.open().sent("no_response", subject=f"order-{number}") for number in range(count)]


def add_copies(count):
    """More unknown attempts like the only one, each with its task."""
    original = Attempt.objects.get()
    fields = {each.attname: getattr(original, each.attname) for each in Attempt._meta.fields if not each.primary_key}
    Attempt.objects.bulk_create(Attempt(**fields | {"number": n + 2, "slot": ""}) for n in range(count))
    while planning.repair():
        pass
    with connection.cursor() as cursor:
        # Planned afresh, and as for large tables. Otherwise the plans would be those that earlier tests left.
        cursor.execute("SET LOCAL enable_seqscan = off; ANALYZE cases_attempt, reconciliation_errand")


def cost_of(work):
    """Its statements, and the attempts and tasks that PostgreSQL read for them."""
    with connection.cursor() as cursor:
        cursor.execute(ROWS_READ)
        [before] = cursor.fetchone()
        with CaptureQueriesContext(connection) as queries:
            assert work()
        cursor.execute(ROWS_READ)
        return len(queries), cursor.fetchone()[0] - before


def test_a_task_follows_its_attempt_with_no_job_running(world, payments):
    work = world.open()
    attempt = work.sent()
    assert ConnectorTask.objects.get().due_at > Attempt.objects.get().dispatched_at
    work.report(attempt, "no_response")
    assert ConnectorTask.objects.get().due_at <= clock.now()
    assert not unplanned().exists()
    world.resolve(attempt, "succeeded")
    assert not ConnectorTask.objects.exists()


def test_a_brokered_send_is_due_as_soon_as_it_is_dispatched(world, stub):
    payments = Payments(world, stub).connect(brokered=True)
    world.open().sent()
    assert ConnectorTask.objects.get().is_send
    connector_tasks.run_one()
    assert (payments.count("POST"), ConnectorTask.objects.get().is_send, unplanned().count()) == (1, False, 0)


def test_a_new_connector_looks_for_what_was_unknown_before_it(world, stub):
    unknown(world)
    assert not ConnectorTask.objects.exists()
    Payments(world, stub).connect()
    while rechecks.run_batch():
        pass
    assert connector_tasks.run_one() == 1
    assert Attempt.objects.get().verifications.count() == 1


def test_an_attempt_that_was_stored_with_no_task_is_still_looked_for(world, payments):
    [attempt] = unknown(world)
    world.run("reconciliation")
    ConnectorTask.objects.all().delete()
    payments.holds(attempt, subject="order-0")
    assert payments.after(attempt, seconds=5)["status"] == "succeeded"


def test_tasks_that_outlive_their_connector_are_dropped_in_batches(world, payments, monkeypatch):
    attempts = unknown(world, 3)
    world.destination(connector=None)
    for attempt in attempts:
        world.resolve(attempt, "succeeded")
    monkeypatch.setattr(planning, "BATCH", 2)
    assert [planning.repair() for _ in range(3)] == [2, 1, 0]


def test_a_claim_reads_no_more_when_more_are_waiting(world, payments):
    unknown(world)
    add_copies(400)
    statements, rows = cost_of(connector_tasks._claim)
    assert statements <= 8
    assert rows <= 20


def test_marking_overdue_takes_no_lock_for_what_has_a_readback_due(world, payments):
    unknown(world)
    add_copies(20)
    world.wait(hours=1)
    assert cost_of(lambda: connector_tasks.mark_overdue() == 0)[0] == 2
    connector_tasks.run_one()
    assert connector_tasks.mark_overdue() == 1
