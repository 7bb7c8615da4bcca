"""Prepared queries reach into the ORM's compiler, so these tests hold them to what the ORM itself returns."""

from uuid import uuid4

import pytest
from django.core.exceptions import FieldDoesNotExist
from django.db import IntegrityError, NotSupportedError, connection, transaction
from django.db.models import F

from cases.models import Attempt, Outcome, Revision
from core.db import prepared
from core.models import Actor
from retention.models import Record, Scope

pytestmark = pytest.mark.django_db


def tree(row):
    """Everything loaded, with its type, and the same for each row that was selected with it."""
    if row is None:
        return None
    fields = {name: (type(value), value) for name, value in vars(row).items() if name != "_state"}
    return fields, row._state.adding, row._state.db, sorted(row._state.fields_cache), row.get_deferred_fields()


def statements_kept():
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement FROM pg_prepared_statements")
        return [statement for (statement,) in cursor.fetchall()]


def test_models_come_back_as_the_orm_makes_them(world):
    work = world.open("refund", "untouched")
    work.sent("accepted")

    def outcomes(case_id):
        related = Outcome.objects.select_related("proposal__current__record", "proposal__current__lowered_by")
        return related.defer("proposal__current__record__search").annotate(place=F("position")).filter(case=case_id)

    quick, usual = prepared.Query(outcomes)(work.id), list(outcomes(work.id))
    assert list(map(tree, quick)) == list(map(tree, usual))
    assert not hasattr(quick[1], "proposal")
    ours, theirs = quick[0].proposal.current, usual[0].proposal.current
    assert (tree(ours), tree(ours.record), ours.lowered_by) == (tree(theirs), tree(theirs.record), None)


@pytest.mark.parametrize("model", [Actor, Attempt, Record, Revision])
def test_every_type_of_column_reads_the_same(world, model):
    world.open().sent("accepted")
    everything = prepared.Query(lambda: model.objects.order_by("pk"))()
    assert everything
    assert list(map(tree, everything)) == list(map(tree, model.objects.order_by("pk")))


@pytest.mark.parametrize("model", [Attempt, Record, Revision])
def test_a_new_row_is_as_its_constructor_makes_it(model):
    id = uuid4()
    quick, another = prepared.new(model, id=id), prepared.new(model)
    assert tree(quick) == tree(model(id=id))
    assert another.pk not in (None, id)
    assert not any(
        isinstance(value, list | dict) and value is vars(another)[name] for name, value in vars(quick).items()
    )
    with pytest.raises(FieldDoesNotExist):
        prepared.new(model, misspelt=1)


def test_arguments_are_values_and_constants_keep_their_percent_signs():
    Scope.objects.bulk_create(Scope(name=name) for name in ("100%", "a'; --", "$1"))

    @prepared.Query
    def named(names, other):
        chosen = Scope.objects.filter(name__any=names) | Scope.objects.filter(name__endswith="0%")
        return chosen.exclude(name=other).order_by("name").values_list("name", flat=True)

    assert named(["a'; --", "$1"], other="$1") == ["100%", "a'; --"]
    assert named([], "") == ["100%"]
    assert named.first([], "100%") is None


def test_writes_fail_as_the_orms_do():
    scope = prepared.insert(Scope(name="returns"))
    scope.providers = ["acme"]
    prepared.update(scope, ["providers"])
    assert Scope.objects.get(name="returns").providers == ["acme"]
    with pytest.raises(IntegrityError), transaction.atomic():
        prepared.insert(Scope(name="returns"))
    assert prepared.rows("SELECT count(*) FROM retention_scope WHERE name = %s", ["returns"]) == [(1,)]


def test_statements_outlast_a_rollback():
    with transaction.atomic():
        prepared.rows("SELECT 'before a rollback'")
        transaction.set_rollback(True)
    assert "SELECT 'before a rollback'" in statements_kept()


def test_a_statement_whose_column_changed_its_type_fails_only_once():
    connection.cursor().execute("CREATE TABLE migrated AS SELECT 1 AS number")
    assert prepared.rows("SELECT number FROM migrated") == [(1,)]
    connection.cursor().execute("ALTER TABLE migrated ALTER number TYPE text")
    with pytest.raises(NotSupportedError), transaction.atomic():
        prepared.rows("SELECT number FROM migrated")
    assert prepared.rows("SELECT number FROM migrated") == [("1",)]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("enabled", [True, False])
def test_a_new_connection_prepares_again_unless_that_is_switched_off(world, settings, enabled):
    world.open()
    settings.PREPARE_STATEMENTS = enabled
    connection.close()
    try:
        assert world.open().sent("accepted")["status"] == "acknowledged"
        assert bool(statements_kept()) == enabled
    finally:
        connection.close()
