"""What a moved case may do at its new installation, and the limits that come with it."""

import json

import pytest

from casekeep.integrations.casefile import document
from casekeep.integrations.casefile.importing import import_case
from cases.models import Attempt
from retention.models import Hold, Record
from tests.casekeep.integrations.casefile.test_case_files import (
    FIRST_VERSION,
    PAT,
    arrived,
    elsewhere,
    exported,
    resealed,
)

__all__ = ["elsewhere"]


def confirm(world, work):
    world.reviewer.post(f"{work.path}/confirm-move", reason="It is cancelled there.")


def test_it_sends_nothing_until_a_reviewer_confirms_from_the_inbox(world, elsewhere, client):
    with elsewhere() as there:
        there.policy(actions={"refund": {"approvals": 0}})
        case = there.open()
        proposal, data = case.propose(), exported(case)
    world.policy(actions={"refund": {"approvals": 0}})
    work = arrived(world, data)
    work.resume()
    assert work.dispatch(proposal, 409).blockers == {"move_unconfirmed"}
    world.agent.post(f"{work.path}/confirm-move", 403, reason="Trust me.")

    client.force_login(world.reviewer.actor)
    page = f"/cases/{work.id}/confirm-move/"
    assert page in client.get("/inbox/").text
    assert "You confirmed the move" in client.post(page, {"reason": "Cancelled there."}, follow=True).text
    assert page not in client.get("/inbox/").text
    assert work.dispatch(proposal)["may_send"]


def test_a_case_that_arrived_ended_needs_confirming_once_it_is_reopened(world, elsewhere):
    with elsewhere() as there:
        case = there.open()
        there.reviewer.post(f"{case.path}/cancel", reason="Moving it.")
        data = exported(case)
    work = arrived(world, data)
    assert "move_unconfirmed" in world.reviewer.post(f"{work.path}/reopen", reason="Moved.").blockers


def test_a_note_about_one_subject_survives_the_erasure_of_the_other(world, elsewhere):
    with elsewhere() as there:
        case = there.open(subjects=[PAT, "user:sam"])
        note, data = case.record(subjects=["user:sam"]), exported(case)
    arrived(world, data)
    request = world.request("erasure", PAT)
    world.run("propagation")
    assert world.privacy.get(request)["status"] == "partial"
    assert Record.objects.get(pk=note["id"]).body is not None


def test_a_file_of_the_first_version_waits_too(world):
    assert import_case(document.read(FIRST_VERSION.read_bytes())).case.move_unconfirmed


@pytest.mark.parametrize("covers", ["case", "subject", "retention_class", "case, in a file that lists none"])
def test_a_hold_still_stops_an_erasure_and_covers_no_other_case(world, elsewhere, covers):
    with elsewhere() as there:
        case = there.open(subjects=[PAT])
        there.privacy.post(
            f"/holds/{there.privacy.post('/holds', reason='Over.', case=case.id)['id']}/release", reason="Over."
        )
        target = {"subject": PAT, "retention_class": "evidence"}.get(covers)
        there.privacy.post("/holds", reason="A lawsuit.", **({covers: target} if target else {"case": case.id}))
        data = exported(case)
    assert b"lawsuit" not in data
    work = arrived(world, resealed(data, lambda file: file.pop("holds")) if "," in covers else data)
    hold = Hold.objects.get()
    assert str(hold.case_id) == work.id
    assert [each["id"] for each in json.loads(exported(work))["holds"]] == [str(hold.pk)]
    request = world.request("erasure", PAT)
    world.run("propagation")
    assert world.privacy.get(request)["status"] == "partial"
    world.privacy.post(f"/holds/{hold.pk}/release", reason="Settled.")
    world.run("propagation")
    assert world.privacy.get(request)["status"] == "done"


def test_its_provider_limit_holds_through_two_moves(world, elsewhere):
    with elsewhere() as first:
        first.policy(providers=["one", "two"])
        data = exported(first.open(by=first.add_agent(provider="one")))
    with elsewhere() as second:
        second.policy(providers=["one", "three"])
        data = exported(arrived(second, data), second.reviewer)
    work = arrived(world, data)
    assert work.read(world.add_agent(provider="one"))["objective"]
    for provider in ("two", "three", ""):
        barred = world.add_agent(provider=provider)
        assert work.resume(barred).blockers == {"provider_not_allowed"}
        assert barred.get("/cases")["results"] == []


def test_names_spelled_otherwise_here_keep_their_settings_and_slots(world, elsewhere):
    with elsewhere() as there:
        case = there.open("refund", "credit", workflow="Refunds")
        case.sent("no_response", destination="Payments")
        credit = case.propose("credit", action="credit", destination="Payments")
        data = exported(case)
    world.policy()
    world.destination()
    work, other = arrived(world, data), world.open()
    assert (work.read()["workflow"], Attempt.objects.get().revision.destination_id) == ("refunds", "payments")
    assert "effect_unknown" in other.dispatch(other.approved(amount="1.00"), 409).blockers
    confirm(world, work)
    world.destination(enabled=False)
    work.resume()
    assert "destination_revoked" in work.dispatch(credit, 409).blockers
    with pytest.raises(Exception, match="already here"):
        arrived(world, exported(work))


def test_a_real_amount_travels(world, elsewhere):
    with elsewhere() as there:
        case = there.open()
        attempt = case.sent("accepted")
        there.verify(attempt, True, observed={"amount": "400.00", "currency": "USD"})
        there.resolve(attempt, "succeeded")
        data = exported(case)
    assert arrived(world, data).read()["spent"] == {"USD": "400.00"}
