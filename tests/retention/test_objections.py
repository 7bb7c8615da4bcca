import pytest
from django.db import transaction
from django.urls import reverse

from casekeep.operations.backup import replay
from core import ledger
from core.db import clock
from retention.models import Notice, Record
from retention.queries.access import Reader

PAT, SAM = "email:pat@example.com", "email:sam@example.com"


def uphold(world, *purposes, subject=PAT):
    opened = world.privacy.post("/privacy-requests", kind="objection", subject=subject, purposes=purposes)
    path = f"/privacy-requests/{opened['id']}"
    world.privacy.post(f"{path}/verify-identity", method="Signed in.")
    world.privacy.post(f"{path}/execute")
    world.run("propagation")
    return path


def served(caller, *records):
    """Whether each can be read. A search must agree."""
    by_id = [caller.call("GET", f"/records/{each['id']}").code == 200 for each in records]
    readable = Reader(caller.actor, clock.now()).readable()
    assert by_id == [readable.filter(pk=each["id"]).exists() for each in records]
    return by_id


def test_an_objection_withholds_only_the_uses_that_it_names_until_it_is_lifted(world):
    case = world.open(subjects=[PAT])
    notes = [case.record(), case.record(purposes=["marketing"]), case.record(purposes=["marketing", "support"])]
    notes.append(world.open(subjects=[SAM]).record(purposes=["marketing"]))
    marketer, helper = world.add_agent(purposes=["marketing"]), world.add_agent(purposes=["support"])
    path = uphold(world, "marketing")
    assert world.privacy.get(path)["status"] == "done"
    assert served(marketer, *notes) == [False, False, False, True]
    assert served(helper, *notes) == [True, False, True, False]
    assert served(world.agent, *notes) == [True, False, True, True]
    assert served(world.privacy, *notes) == [True] * 4
    assert served(marketer, case.record("A later one.")) == [False]
    world.privacy.post(f"{path}/lift", reason="They opted in again.")
    assert served(marketer, *notes) == [True] * 4


@pytest.mark.parametrize("whose", ["case", "worker"])
def test_an_approved_effect_for_that_purpose_is_not_sent(world, whose):
    marketing = {"purposes": ["marketing"]} if whose == "case" else {"by": world.add_agent(purposes=["marketing"])}
    case = world.open(subjects=[PAT], **marketing)
    other = world.open(subjects=[PAT], purposes=["marketing", "support"])
    proposal = case.approved()
    path = uphold(world, "marketing")
    assert case.dispatch(proposal, 409).blockers == {"objected"}
    other.sent(subject="order-2")
    assert [each["case"] for each in world.reviewer.get("/inbox")["results"]].count(case.id) == (whose == "case")
    world.privacy.post(f"{path}/lift", reason="They opted in again.")
    case.dispatch(proposal)


def test_lifting_one_objection_leaves_another(world):
    case = world.open(subjects=[PAT])
    notes = [case.record(purposes=[each]) for each in ("marketing", "training")]
    first, _ = uphold(world, "marketing", "training"), uphold(world, "training")
    world.privacy.post(f"{first}/lift", reason="Withdrawn.")
    assert served(world.agent, *notes) == [True, False]


def test_an_objection_to_every_use_restricts(world):
    note = world.open(subjects=[PAT]).record()
    path = uphold(world)
    world.agent.get(f"/records/{note['id']}", 410)
    world.privacy.post(f"{path}/lift", reason="Compelling grounds.")
    world.agent.get(f"/records/{note['id']}")


def test_staff_are_warned_of_a_purpose_that_nothing_has_and_can_change_it(world, client):
    note = world.open(subjects=[PAT]).record(purposes=["marketing"])
    world.privacy.post("/privacy-requests", 400, kind="access", subject=PAT, purposes=["marketing"])
    opened = world.privacy.post("/privacy-requests", kind="objection", subject=PAT, purposes=["marketting"])
    client.force_login(world.privacy.actor)
    page = reverse("privacy-request", args=[opened["id"]])
    assert "Check the spelling" in client.get(page).text
    assert "Check the spelling" not in client.post(f"{page}purposes/", {"purposes": "marketing"}, follow=True).text
    client.post(f"{page}verify/", {"method": "Signed in."})
    assert "Lift the objection" in client.post(f"{page}execute/", {"confirm": "yes"}, follow=True).text
    assert PAT in client.get(reverse("privacy-requests"), {"tab": "restricted"}).text
    assert served(world.agent, note) == [False]
    assert "Lift the objection" in client.get(f"{page}lift/").text
    assert "The objection is lifted" in client.post(f"{page}lift/", {"reason": "Withdrawn."}, follow=True).text


@pytest.mark.parametrize("lifted", [False, True])
def test_a_restore_repeats_an_objection_and_its_end(world, lifted):
    note, backup_at, _ = world.open(subjects=[PAT]).record(purposes=["marketing"]), clock.now(), world.privacy
    with transaction.atomic():
        path, _ = uphold(world, "marketing"), uphold(world, "marketing", subject=SAM)
        if lifted:
            world.privacy.post(f"{path}/lift", reason="Withdrawn.")
        entries = ledger.in_database()
        transaction.set_rollback(True)
    assert served(world.agent, note) == [True]
    replay.replay(entries, applied=ledger.in_database(), backup_at=backup_at)
    assert served(world.agent, note, world.open(subjects=[SAM]).record(purposes=["marketing"])) == [lifted, False]
    world.privacy.post(f"{path}/lift", 409 if lifted else 200, reason="Withdrawn.")
    assert served(world.agent, note) == [True] and not Record.objects.exclude(destroyed_at=None)


def told(record):
    return list(Notice.objects.filter(copy__record=record["id"]).order_by("pk").values_list("change", flat=True))


def test_holders_are_told_of_what_has_no_purpose_left_and_staff_of_the_other_holders(world):
    case = world.open(subjects=[PAT])
    offer, order = case.record(purposes=["marketing"]), case.record()
    for record, holder in ((offer, "mailer"), (order, "search")):
        world.agent.post(f"/records/{record['id']}/copies", holder=holder)
    opened = world.privacy.post("/privacy-requests", kind="objection", subject=PAT, purposes=["marketing"])
    [warning] = world.privacy.get(f"/privacy-requests/{opened['id']}/preview")["warnings"]
    assert "held by search." in warning["message"]

    path = uphold(world, "marketing")
    assert (world.privacy.get(path)["status"], world.privacy.get(path)["holders"]) == ("partial", ["mailer"])
    assert "yet to confirm" in world.privacy.get(f"{path}/drafts")["drafts"][0]["text"]
    world.privacy.post("/holders/mailer/confirm", reason="Unsubscribed by hand.")
    world.run("propagation")
    assert (world.privacy.get(path)["status"], told(order)) == ("done", [])

    world.privacy.post(f"{uphold(world)}/lift", reason="Only marketing after all.")
    assert (told(offer), told(order)) == (["restricted"], ["restricted", "unrestricted"])
    world.privacy.post(f"{path}/lift", reason="They opted in again.")
    assert told(offer) == ["restricted", "unrestricted"]


def test_the_certificate_and_the_reply_own_up_to_mentions_that_were_left(world):
    world.open(subjects=[PAT])
    world.open().record("Send offers to pat@example.com.")
    path = uphold(world, "marketing")
    assert "1 untagged record that mentions them was not covered" in world.privacy.get(f"{path}/certificate")["summary"]
    assert "have not acted on those" in world.privacy.get(f"{path}/drafts")["drafts"][0]["text"]


def test_an_erasure_ends_an_objection_and_no_reply_says_that_the_data_is_still_stored(world):
    world.open(subjects=[PAT])
    to_some, to_all = uphold(world, "marketing"), uphold(world)
    world.request("erasure", PAT)
    world.run("propagation")
    assert "ended when an erasure" in world.privacy.get(f"{to_some}/certificate")["summary"]
    assert "still store" not in world.privacy.get(f"{to_all}/drafts")["drafts"][0]["text"]


def test_an_objection_that_was_widened_after_a_backup_can_be_lifted_after_the_restore(world):
    note = world.open(subjects=[PAT]).record()
    opened = world.privacy.post("/privacy-requests", kind="objection", subject=PAT, purposes=["marketing"])
    path, backup_at = f"/privacy-requests/{opened['id']}", clock.now()
    with transaction.atomic():
        world.privacy.post(f"{path}/purposes", purposes=[])
        world.privacy.post(f"{path}/verify-identity", method="Signed in.")
        world.privacy.post(f"{path}/execute")
        entries = ledger.in_database()
        transaction.set_rollback(True)
    replay.replay(entries, applied=ledger.in_database(), backup_at=backup_at)
    assert served(world.agent, note) == [False]
    world.privacy.post(f"{path}/lift", reason="Withdrawn.")
    assert served(world.agent, note) == [True]


def test_a_restore_keeps_the_objection_of_someone_who_came_back_after_an_erasure(world):
    old, backup_at, _ = world.open(subjects=[PAT]).record(), clock.now(), world.privacy
    with transaction.atomic():
        world.request("erasure", PAT)
        world.run("propagation")
        world.wait(days=1)
        uphold(world, "marketing")
        entries = ledger.in_database()
        transaction.set_rollback(True)
    replay.replay(entries, applied=ledger.in_database(), backup_at=backup_at)
    world.run("propagation")
    case = world.open(subjects=[PAT])
    assert served(world.agent, old, case.record(purposes=["marketing"]), case.record()) == [False, False, True]
