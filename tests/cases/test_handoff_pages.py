import pytest

from cases.models import Handoff
from core.actions.actors import Access, change_access
from tests.cases.test_handoffs import offer, owned
from tests.support.pages import PageClient
from tests.support.reviewing import Desk

MARKUP = "<img src=x>"


def desk_of(caller):
    client = PageClient()
    client.force_login(caller.actor)
    return Desk(client)


@pytest.fixture
def oncoming(world):
    return desk_of(world.add_person("oncoming"))


def test_a_case_is_offered_from_its_page_and_accepted_from_its_brief(world, desk, oncoming):
    case = owned(world, objective=MARKUP)
    case.checkpoint(prohibited_actions=["deploy"], open_questions=[MARKUP], next_review_at=world.later(hours=3))
    case.sent("no_response")
    assert "Hand off<" in desk.read("case", case.id)
    assert "Hand off<" not in oncoming.read("case", case.id)
    assert "Accept the case" not in desk.do("offer-case", case.id, to="oncoming", note="Watch the bank.").text
    assert "has offered this case to you" in oncoming.read("case", case.id)
    assert "From reviewer" in oncoming.read("inbox")
    assert "From reviewer" not in desk.read("inbox")

    id = Handoff.objects.get().pk
    brief = oncoming.read("handoff", id)
    assert all(words in brief for words in ("Watch the bank.", "deploy", "It may have happened", "Review is due"))
    assert MARKUP not in brief + oncoming.read("handoffs") + oncoming.read("inbox")
    assert desk.client.post(f"/handoffs/{id}/accept/").status_code == 403
    assert "now own it" in oncoming.client.post(f"/handoffs/{id}/accept/", follow=True).text
    assert oncoming.client.post(f"/handoffs/{id}/accept/").status_code == 409
    assert case.read()["owner"] == "oncoming"


def test_a_shift_is_ticked_offered_and_accepted_at_once(world, desk, oncoming):
    cases = [owned(world) for _ in range(3)]
    theirs = world.open(owner="oncoming")
    assert "Tick at least one" in desk.do("offer-shift", to="oncoming").text
    refused = desk.do("offer-shift", to="oncoming", case_ids=[cases[0].id, theirs.id], note="Keep this.").text
    assert "no longer yours" in refused and "Keep this." in refused
    assert desk.read("offer-shift", tick="all").count(" checked") == 3
    assert "offered 2 cases" in desk.do("offer-shift", to="oncoming", case_ids=[cases[0].id, cases[1].id]).text
    assert "Accept all 2" in oncoming.read("handoffs")
    path = f"/handoffs/{Handoff.objects.first().pk}/accept-shift/"
    assert desk.client.post(path).status_code == 409
    assert "accepted 2 cases" in oncoming.client.post(path, follow=True).text
    assert [case.read()["owner"] for case in cases] == ["oncoming", "oncoming", "reviewer"]


def test_accepting_a_shift_leaves_what_is_no_longer_within_access(world):
    person, cases = world.add_person("oncoming"), [owned(world), owned(world, workflow="payroll")]
    first = offer(world, *cases)["handoffs"][0]
    change_access(actor=person.actor, access=Access(roles=["reviewer"], workflows=["refunds"]), by=None)
    desk_of(person).client.post(f"/handoffs/{first['id']}/accept-shift/")
    assert [case.read()["owner"] for case in cases] == ["oncoming", "reviewer"]


def test_a_declined_or_withdrawn_case_stays_with_its_owner(world, desk, oncoming):
    cases = [owned(world), owned(world)]
    declined, withdrawn = offer(world, *cases)["handoffs"]
    oncoming.do("decline-handoff", declined["id"], reason="Too much on.")
    desk.client.post(f"/handoffs/{withdrawn['id']}/withdraw/")
    assert "Too much on." in desk.read("handoff", declined["id"])
    assert "was withdrawn" in oncoming.read("handoff", withdrawn["id"])
    assert [case.read()["owner"] for case in cases] == ["reviewer", "reviewer"]


def test_reviewers_and_managers_see_an_escalation_and_only_a_reviewer_takes_it_on(world, oncoming):
    case, manager, stranger = owned(world), desk_of(world.manager), desk_of(world.add_person(workflows=["other"]))
    assert "Ask them to hand it off" in oncoming.do("take-on", case.id).text
    world.wait(days=4)
    world.run("escalation")
    assert ["Escalated cases" in each.read("inbox") for each in (oncoming, manager, stranger)] == [True, True, False]
    assert ["Become the owner" in each.read("case", case.id) for each in (oncoming, manager)] == [True, False]
    assert "now own it" in oncoming.do("take-on", case.id).text
    assert "Escalated cases" not in manager.read("inbox")


def test_the_owner_of_an_escalated_case_is_asked_to_keep_it(world, desk):
    case = owned(world)
    world.wait(days=4)
    world.run("escalation")
    assert all("Keep the case" in desk.read(page, case.id) for page in ("case", "take-on"))
    assert "You kept the case." in desk.do("take-on", case.id).text
    assert "has escalated" not in desk.read("case", case.id)


def test_a_case_with_no_owner_can_be_taken_on(world, desk):
    case = world.open()
    assert "Become the owner" in desk.read("case", case.id)
    assert "Become the owner<" not in desk.do("take-on", case.id).text
    assert case.read()["owner"] == "reviewer"
