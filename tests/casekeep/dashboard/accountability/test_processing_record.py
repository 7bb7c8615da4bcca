import io

import pytest
from django.urls import reverse
from openpyxl import load_workbook

from core.models import Event
from retention.models import Purpose, Record
from tests.support.counting import queries_for
from tests.support.pages import form_values

TERMS = {"description": "Invoices.", "legal_basis": "contract", "people": "Buyers", "data": "Orders", "transfers": "No"}


def activities(world):
    return {each["purpose"]: each for each in world.privacy.get("/processing-record")["activities"]}


def declare(desk, name, **terms):
    return desk.post(f"{reverse('declare-purpose')}?name={name}", terms)


def test_every_purpose_in_use_is_a_gap_until_it_is_declared(world, desk):
    rule = {"name": "Invoices", "period": "P7Y", "trigger": "created", "action": "erase", "reason": "Tax."}
    world.privacy.post("/retention-classes", code="invoices", purposes=["billing/eu", "tax"], **rule)
    world.open().record(purposes=["billing/eu"], retention_class="invoices", sensitivity="confidential")
    world.add_person(purposes=["support"])
    found = activities(world)
    assert list(found) == ["", "billing/eu", "support", "tax"]
    assert all("legal_basis" in each["gaps"] for each in found.values())
    assert "gaps to fill" in desk.get(reverse("processing-record")).text

    for name in found:
        declare(desk, name, **TERMS, recipients="Auditors\nCarriers")
    desk.post(reverse("set-controller"), {"name": "Shop", "contact": "shop@example.com", "security": "Locks."})
    billing, record = activities(world)["billing/eu"], world.privacy.get("/processing-record")
    assert (billing["gaps"], billing["records"], billing["sensitivity"]) == ([], 1, "confidential")
    assert (billing["workflows"], billing["recipients"]["declared"]) == (["refunds"], ["Auditors", "Carriers"])
    assert [each["rule"] for each in billing["periods"]] == ["destroyed 7 years after it is created"]
    assert (record["controller"]["name"], record["security"][-1]) == ("Shop", "Locks.")
    page = desk.get(reverse("processing-record")).text
    assert "gaps to fill" not in page and "Contract, GDPR Art. 6(1)(b)" in page
    assert Event.objects.filter(type="purpose.declared", data__legal_basis="contract").count() == 4


def test_recipients_are_those_that_got_or_may_get_a_purposes_records(world):
    world.policy(providers=["writer", "helper", "guest"])
    world.destination("unused")
    world.add_agent(provider="helper", purposes=["support"])
    world.add_agent(provider="barred")
    world.add_agent(provider="guest", workflows=["other"])
    writer = world.add_agent(provider="writer")
    billing, support = (world.open(by=writer, purposes=[name]) for name in ("billing", "support"))
    billing.sent("accepted")
    writer.post(f"/records/{support.record()['id']}/copies", holder="vectors")

    def recipients(purpose):
        found = activities(world)[purpose]["recipients"]
        return found["providers"], found["destinations"], found["holders"]

    assert recipients("billing") == (["writer"], ["payments"], [])
    assert recipients("support") == (["helper", "writer"], [], ["vectors"])
    assert world.privacy.get("/processing-record")["other_recipients"] == ["unused"]
    support.leased("pause")
    support.resume(world.add_person(purposes=["support"]), provider="guest")
    assert (recipients("support")[0], recipients("billing")[0]) == (["guest", "helper", "writer"], ["writer"])


def test_a_destination_is_a_recipient_under_the_purposes_that_its_kept_records_have_now(world):
    def sent_under():
        return [name for name, each in activities(world).items() if each["recipients"]["destinations"]]

    world.open(purposes=["billing", "support"], subjects=["customer:1"]).sent("rejected")
    assert sent_under() == ["billing", "support"]
    Record.objects.filter(kind="proposal").update(purposes=["billing"])
    assert sent_under() == ["billing"]
    world.request("erasure", "customer:1")
    world.run("propagation")
    assert sent_under() == []


@pytest.mark.parametrize(
    ("typed", "field"),
    [
        ({"legal_basis": "legitimate_interests"}, "basis_detail"),
        ({"legal_basis": "whim"}, "legal_basis"),
        ({"recipients": "fine\n" + "x" * 201}, "recipients"),
        ({"people": "a\x00b"}, "people"),
    ],
)
def test_a_bad_declaration_names_its_field_and_keeps_what_was_typed(desk, typed, field):
    reply = declare(desk, "billing", **TERMS | typed)
    assert (list(reply.context["form"].errors), form_values(reply)["description"]) == ([field], "Invoices.")
    assert not Purpose.objects.exists()


def test_a_declaration_that_is_out_of_use_has_no_gaps_and_can_be_removed(world, desk):
    declare(desk, "old", description="Once.")
    assert (activities(world)["old"]["in_use"], activities(world)["old"]["gaps"]) == (False, [])
    declare(desk, "old")
    assert activities(world) == {}
    assert desk.get(reverse("declare-purpose"), {"name": "a\x00"}).status_code == 400


def test_the_spreadsheets_keep_text_as_text(world, desk, exported):
    world.open(purposes=["=1+1"])
    desk.post(reverse("set-controller"), {"name": "@SUM(A1)"})
    [row] = exported("export-processing-record", format="csv")
    assert (row["Purpose"], row["Controller"]) == ("'=1+1", "'@SUM(A1)")
    assert "Legal basis" in row["Still to fill in"] and None not in (*row, *row.values())
    sheet = load_workbook(io.BytesIO(desk.get(reverse("export-processing-record")).content)).active
    assert (sheet["A2"].value, sheet["A2"].data_type) == ("=1+1", "s")
    assert desk.get(reverse("export-processing-record"), {"format": "pdf"}).status_code == 400


def test_each_page_takes_as_many_queries_however_much_there_is(world, desk):
    routes = ["processing-record", "reads", "people-affected", "journal-checks", "admin:retention_record_changelist"]

    def counts(cases):
        for number in cases:
            world.open(by=world.add_agent(), purposes=[f"purpose {number}"], subjects=[f"customer:{number}"])
            desk.post(reverse("journal-checks"))
            world.run("expiry", "totals")
        return {route: queries_for(desk, reverse(route)) for route in routes}

    counts([0])
    assert counts([]) == counts([1, 2, 3])
