"""The kept numbers of records agree with counting them."""

import random
from datetime import UTC, datetime, timedelta

from django.db import connection

from core.db import clock, prepared
from retention.actions import tallies
from retention.models import Record, TallyChange, TallyTotal
from retention.queries import coverage, inventory
from tests.support.tallies import assert_tallies_are_true


def test_they_stay_true_through_every_change_however_far_folding_has_got(world, monkeypatch):
    monkeypatch.setattr(tallies, "BATCH", 3)
    rng = random.Random(1)
    for number in range(3):
        work = world.open(subjects=[f"customer:{number}"], workflow=f"flow-{number % 2}", purposes=["a"][:number])
        for lifetime in ("working", "workflow"):
            work.record("x" * rng.randint(1, 50), lifetime=lifetime, lease=work.lease)
        world.wait(days=20)

    def some():
        kept = inventory.kept().order_by("created_at", "kind", "size")
        return kept.filter(pk__in=rng.sample(list(kept.values_list("pk", flat=True)), 2))

    def delete_a_copy():
        copy = some().first()
        copy.pk, copy._state.adding = None, True
        copy.search = None
        copy.save()
        assert_tallies_are_true()
        with connection.cursor() as cursor:
            cursor.execute("DELETE FROM retention_record WHERE id = %s", [copy.pk])

    changes = [
        lambda: some().update(purposes=["b", "c"], sensitivity="restricted"),
        lambda: some().update(retention_class="evidence", size=7),
        lambda: some().update(restricted_at=clock.now()),
        lambda: world.request("restriction", "customer:1"),
        lambda: (world.request("erasure", "customer:0"), world.run("propagation")),
        lambda: world.run("expiry"),
        delete_a_copy,
    ]
    for change in changes:
        change()
        for _ in range(rng.randint(0, 4)):
            tallies.fold_batch()
        assert_tallies_are_true()
        kept = Record.objects.filter(folder__kind="case", destroyed_at=None)
        assert coverage.report(clock.now()).total.records == kept.count()

    assert Record.objects.exclude(destroyed_at=None).exists()
    world.run("discovery")
    assert_tallies_are_true()
    assert not TallyChange.objects.exists() and not TallyTotal.objects.filter(records=0).exists()


def test_an_age_counts_the_records_that_it_lists_on_either_side_of_midnight(world):
    world.open()
    written = datetime(2030, 1, 1, 23, 59, tzinfo=UTC)
    count = Record.objects.update(created_at=written)
    ages = {timedelta(days=-2): "month", timedelta(days=29): "month", timedelta(days=29, minutes=1): "year"}
    for later, age in ages.items():
        classes, _ = inventory.take(written + later)
        listed = inventory.rows(written + later, code=None, purpose=None, age=age)
        assert sum(each.totals[age] for each in classes) == listed.count() == count


def test_no_trigger_on_records_catches_errors(db):
    """PostgreSQL goes through all of a transaction's pending triggers for each error, so large writes would crawl."""
    bodies = prepared.rows(
        "SELECT prosrc FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid "
        "WHERE tgrelid = 'retention_record'::regclass AND NOT tgisinternal"
    )
    assert bodies
    assert not [body for (body,) in bodies if "EXCEPTION" in body or "pgtrigger" in body]
