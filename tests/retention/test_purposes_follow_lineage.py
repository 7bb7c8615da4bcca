"""What is derived from a record is never open to more purposes than the record."""

import pytest

RULE = {"name": "Invoices", "period": "P7Y", "trigger": "created", "action": "erase", "reason": "Tax."}


@pytest.fixture
def family(world):
    """An invoice, its summary, and a note on that in another case."""
    world.privacy.post("/retention-classes", code="invoices", **RULE)
    case, other = world.open(), world.open()
    invoice = case.record("Zebrafish.", retention_class="invoices")
    summary = case.record("Zebrafish.", kind="summary", parents=[invoice["id"]])
    return [invoice, summary, other.record("Zebrafish.", parents=[summary["id"]])]


def limit(world, *purposes):
    world.privacy.put("/retention-classes/invoices", **RULE, purposes=purposes)


def statuses(world, purpose, records):
    person = world.add_person(purposes=[purpose])
    codes = {person.call("GET", f"/records/{each['id']}").code for each in records}
    assert bool(person.get("/cases?q=zebrafish")["results"]) == (200 in codes)
    return codes


def test_narrowing_a_class_reaches_all_that_was_derived_and_can_be_undone(world, family):
    limit(world, "billing", "tax")
    later = world.open().record("Zebrafish.", parents=[family[2]["id"]])
    corrected = world.reviewer.post(f"/records/{family[1]['id']}/correct", content="Zebrafish!", reason="Wrong.")
    records = [*family, later, corrected]
    assert (statuses(world, "support", records), statuses(world, "tax", records)) == ({403}, {200})
    limit(world)
    assert statuses(world, "support", records) == {200}


def test_promoting_into_a_narrower_class_reaches_all_that_was_derived_for_good(world, family):
    world.privacy.post("/retention-classes", code="audited", **RULE, purposes=["billing", "tax"])
    world.reviewer.post(f"/records/{family[0]['id']}/promote", retention_class="audited", reason="Audit.")
    assert (statuses(world, "support", family), statuses(world, "tax", family)) == ({403}, {200})
    world.privacy.put("/retention-classes/audited", **RULE, purposes=["billing", "support"])
    assert statuses(world, "tax", family) == statuses(world, "support", family) == {403}
