import pytest

from cases.models import Attempt, Refusal, Source
from core import journal
from retention.models import Destruction, Lookup, Record

PAT = "email:pat@example.com"


def read(world, record, expect=200):
    return world.privacy.get(f"/records/{record['id']}", expect)


def is_kept(record):
    return Record.objects.get(pk=record["id"]).body is not None


def status(world, request):
    world.run("propagation")
    return world.privacy.get(request)["status"]


def test_an_erasure_restricts_at_once_and_then_destroys_across_cases(world):
    theirs, other = world.open(subjects=[PAT], reference="T-1"), world.open()
    note, unrelated = theirs.record(), other.record()
    summary = other.record(kind="summary", parents=[note["id"], unrelated["id"]])
    request = world.request("erasure", " Email:PAT@example.com")
    for record in (note, summary):
        read(world, record, 410)
    theirs.checkpoint(410)
    theirs.leased("heartbeat", 409)
    assert other.read().blockers == {"record_erased"}
    other.resume()
    other.checkpoint()

    assert status(world, request) == "done"
    assert [is_kept(record) for record in (note, summary, unrelated)] == [False, False, True]
    assert (world.privacy.get(request)["subject"], other.read()["verdict"]) == (None, "continue")
    assert (theirs.read()["objective"], Lookup.objects.count(), list(journal.faults())) == (None, 0, [])
    assert world.privacy.get(f"{request}/certificate")["destroyed"] == {
        "note": 1,
        "outcome": 1,
        "summary": 1,
        "task": 1,
    }
    assert read(world, world.open(subjects=[PAT]).record())["status"] == "current"


def test_nothing_is_carried_out_before_identity_is_checked(world):
    request = world.privacy.post("/privacy-requests", kind="erasure", subject=PAT)
    assert world.privacy.post(f"/privacy-requests/{request['id']}/execute", 409).blockers == {"identity_unverified"}


@pytest.mark.parametrize("covers", ["case", "subject", "retention_class"])
def test_a_hold_makes_an_erasure_partial_until_it_is_released(world, covers):
    case = world.open(subjects=[PAT])
    note = case.record()
    target = {"case": case.id, "subject": PAT, "retention_class": "workflow"}[covers]
    hold = world.privacy.post("/holds", reason="A claim.", **{covers: target})
    request = world.request("erasure", PAT)
    assert (status(world, request), is_kept(note)) == ("partial", True)
    assert world.privacy.get(request)["holds"] == [hold["id"]]
    read(world, note, 410)
    world.privacy.post(f"/holds/{hold['id']}/release", reason="Settled.")
    assert (status(world, request), is_kept(note)) == ("done", False)
    assert not Record.objects.filter(destroyed_at=None).exclude(subjects=[]).exists()


def test_an_unsettled_effect_pins_only_its_fields_and_can_still_be_reconciled(world):
    world.source.post("/sources", uri="crm://pat", version="1")
    case = world.open("refund", "email", subjects=[PAT], target="crm://pat")
    attempt = case.sent()
    refusal = world.refuse(case.propose("email", action="email"), expires_at=world.later(days=3))
    request = world.request("erasure", PAT)
    assert status(world, request) == "partial"
    assert [(each["obstacle"], each["records"]) for each in world.privacy.get(request)["kept"]] == [
        ("unsettled_effect", 1)
    ]
    assert case.report(attempt, "accepted", receipt="Pat's receipt")["receipt"] is None
    assert world.verify(attempt, True)["status"] == "succeeded"
    assert status(world, request) == "done"
    hashes = world.privacy.get(f"{request}/certificate")["hashes_kept"]
    assert (list(hashes), Source.objects.count()) == (["erased_subject", "repeat_window", "refusal"], 0)
    world.agent.post(f"{case.path}/close", disposition="Done.")
    world.wait(days=8)
    world.run("propagation")
    assert (Attempt.objects.get().identity, Refusal.objects.get(pk=refusal["id"]).key) == ("", "")


def test_a_legal_duty_delays_an_erasure_until_its_period_ends(world):
    rule = {"name": "Tax", "period": "P1Y", "trigger": "created", "action": "review", "reason": "The law."}
    world.privacy.post("/retention-classes", code="tax", legal_duty=True, **rule)
    invoice = world.open(subjects=[PAT]).record(retention_class="tax")
    request = world.request("erasure", PAT)
    assert status(world, request) == "partial"
    world.wait(days=367)
    assert (status(world, request), is_kept(invoice)) == ("done", False)


def test_the_preview_offers_untagged_mentions_and_erases_those_that_are_chosen(world):
    case = world.open()
    mention, other = case.record("Copied from pat@example.com."), case.record("From sam@example.com.")
    summary = case.record(kind="summary", parents=[mention["id"]])
    asked = world.privacy.post("/privacy-requests", kind="erasure", subject=PAT)
    assert [each["id"] for each in world.privacy.get(f"/privacy-requests/{asked['id']}/preview")["matches"]] == [
        mention["id"]
    ]
    assert status(world, world.request("erasure", PAT, also=[mention["id"]])) == "done"
    assert [is_kept(record) for record in (mention, summary, other)] == [False, False, True]


def test_a_restriction_stores_and_does_not_use_until_it_is_lifted(world):
    case = world.open(subjects=[PAT])
    note = case.record()
    request = world.request("restriction", PAT)
    assert status(world, request) == "done"
    read(world, note, 410)
    world.agent.post(f"{case.path}/close", disposition="Over.")
    world.wait(days=31)
    world.run("expiry")
    assert is_kept(note)
    world.privacy.post(f"{request}/lift", reason="They agreed.")
    world.run("expiry")
    assert (is_kept(note), case.read()["objective"]) == (False, "Refund a broken lamp.")


def test_expiry_destroys_once_and_waits_for_a_hold(world):
    held, free = world.open(), world.open()
    notes = [case.record() for case in (held, free)]
    hold = world.privacy.post("/holds", reason="A claim.", case=held.id)
    for case in (held, free):
        world.agent.post(f"{case.path}/close", disposition="Done.")
    world.wait(days=31)
    world.run("expiry", "expiry", "propagation")
    assert [is_kept(note) for note in notes] == [True, False]
    world.privacy.post(f"/holds/{hold['id']}/release", reason="Settled.")
    world.run("expiry")
    assert list(Destruction.objects.values_list("cause", flat=True)) == ["expiry", "expiry"]


def test_a_link_to_a_requests_own_record_leads_to_the_request(world, client):
    asked = world.privacy.post("/privacy-requests", kind="access", subject=PAT)
    path = f"/cases/records/{Record.objects.get(folder=asked['id']).pk}/"
    client.force_login(world.reviewer.actor)
    assert client.get(path).status_code == 404
    client.force_login(world.privacy.actor)
    assert asked["id"] in client.get(path)["Location"]
