"""Each race is run in a chosen order: one side stops short of its commit, until the other is waiting for it."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import connection, transaction

from core import journal
from retention.actions import destruction, request_progress
from retention.models import Destruction, Edge, PendingDisposal, Record
from tests.cases.test_races import post, race
from tests.retention.test_erasure import PAT, is_kept, status
from tests.retention.test_loose_ends import kinds_holding
from tests.support.instance import eventually

pytestmark = pytest.mark.django_db(transaction=True)

either_order = pytest.mark.parametrize("write_first", [True, False], ids=["write first", "write second"])
BATCH = partial(destruction.destroy_batch, routine=False)


def someone_waits_for_me():
    with connection.cursor() as cursor:
        cursor.execute("SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))")
        return cursor.rowcount > 0


def overlap(first, second):
    """Start `second` on another connection while `first` has yet to commit. Gives both results."""
    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            result = first()
            other = pool.submit(race, [second])
            eventually(lambda: other.done() or someone_waits_for_me(), "the second to wait or end")
        return result, other.result()[0]


def write_against(write, other, write_first):
    wrote, did = overlap(write, other) if write_first else reversed(overlap(other, write))
    did.expect(200)
    return wrote


def ready_erasure(world):
    path = f"/privacy-requests/{world.privacy.post('/privacy-requests', kind='erasure', subject=PAT)['id']}"
    world.privacy.post(f"{path}/verify-identity", method="Signed in.")
    return path, post(world.privacy, f"{path}/execute")


def deriving(case, parent):
    body = {"kind": "summary", "lifetime": "workflow", "content": "marker", "parents": [parent["id"]]}
    return post(case.worker, f"{case.path}/records", **body)


@either_order
def test_deriving_against_erasing_leaves_nothing(world, write_first):
    derive = deriving(world.open(), world.open(subjects=[PAT]).record("marker"))
    request, execute = ready_erasure(world)

    assert write_against(derive, execute, write_first).code == (201 if write_first else 410)
    assert (status(world, request), kinds_holding("marker")) == ("done", [])


@either_order
def test_deriving_against_redacting_an_ancestor_leaves_nothing(world, write_first):
    case = world.open()
    note = case.record("marker")
    derive = deriving(world.open(), deriving(case, note)())
    redact = post(world.privacy, f"/records/{note['id']}/redact", reason="Not ours to keep.")

    assert write_against(derive, redact, write_first).code == (201 if write_first else 410)
    world.run("propagation")
    assert kinds_holding("marker") == []


@either_order
def test_a_late_checkpoint_against_erasing_leaves_nothing(world, write_first):
    case = world.open(subjects=[PAT])
    checkpoint = post(case.worker, f"{case.path}/checkpoints", lease=case.lease, state="working", summary="marker")
    request, execute = ready_erasure(world)

    assert write_against(checkpoint, execute, write_first).code == (201 if write_first else 410)
    assert (status(world, request), kinds_holding("marker")) == ("done", [])


@either_order
def test_a_late_receipt_against_erasing_keeps_the_result_and_not_the_text(world, write_first):
    case = world.open(subjects=[PAT])
    attempt = case.sent()
    report = post(case.worker, f"/attempts/{attempt['id']}/report", result="accepted", receipt="marker")
    request, execute = ready_erasure(world)

    assert write_against(report, execute, write_first)["status"] == "acknowledged"
    assert (status(world, request), kinds_holding("marker")) == ("partial", [])
    world.verify(attempt, True, evidence="marker")
    assert (status(world, request), kinds_holding("marker")) == ("done", [])


@pytest.fixture
def queued_for_disposal(world):
    """A note that the next batch would destroy, and a call that would put it under a hold."""
    case = world.open(subjects=[PAT])
    note = case.record()
    world.request("erasure", PAT)
    request_progress.advance_requests()
    return note, post(world.privacy, "/holds", reason="A claim.", case=case.id)


def test_a_batch_waits_for_a_hold_that_is_being_placed_and_then_spares_it(queued_for_disposal):
    note, place_hold = queued_for_disposal
    overlap(place_hold, BATCH)
    assert (is_kept(note), PendingDisposal.objects.get(pk=note["id"]).obstacle) == (True, "hold")


def test_a_hold_waits_for_a_running_batch_so_nothing_goes_after_it_is_placed(queued_for_disposal):
    note, place_hold = queued_for_disposal
    _, kept_when_placed = overlap(BATCH, lambda: place_hold().expect(201) and is_kept(note))
    assert kept_when_placed is is_kept(note) is False


def test_a_request_is_not_left_partial_by_an_obstacle_that_ends_as_it_is_judged(world, monkeypatch):
    attempt = world.open(subjects=[PAT]).sent()
    request = world.request("erasure", PAT)
    monkeypatch.setattr(request_progress, "_still_working", lambda *_: False)
    request_progress.advance_requests()
    BATCH()
    world.verify(attempt, True)

    overlap(request_progress.advance_requests, BATCH)

    monkeypatch.undo()
    assert status(world, request) == "done"


def test_two_executors_at_once_destroy_each_record_once(world, monkeypatch):
    monkeypatch.setattr(destruction, "BATCH", 2)
    cases = [world.open(subjects=[PAT]), world.open(), world.open()]
    record = cases[0].record("marker")
    for case in cases * 4:
        record = deriving(case, record)()
    request = world.request("erasure", PAT)

    race([partial(world.run, "propagation")] * 2)

    assert world.privacy.get(request)["status"] == "done"
    assert (kinds_holding("marker"), Edge.objects.count(), list(journal.faults())) == ([], 12, [])
    assert Destruction.objects.count() == Record.objects.filter(body=None).count()
    assert Record.objects.exclude(body=None).count() == 4
