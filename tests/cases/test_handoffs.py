from cases.models import Escalation
from core.actions.actors import Access, change_access, set_active


def offer(world, *cases, to="oncoming", expect=201, **fields):
    return world.reviewer.post("/handoffs", expect, cases=[case.id for case in cases], to=to, **fields)


def concerns(world):
    world.run("escalation")
    return list(Escalation.objects.filter(ended_at=None).values_list("concern", flat=True))


def owned(world, *keys, **fields):
    return world.open(*keys, owner=world.reviewer.actor.name, **fields)


def test_the_brief_says_what_changed_is_unresolved_is_prohibited_and_is_due(world):
    oncoming = world.add_person("oncoming")
    case = owned(world, "refund", "email", "credit", deadline=world.later(days=2))
    case.checkpoint(prohibited_actions=["deploy"], open_questions=["Was it insured?"])
    case.sent("no_response")
    case.approved("credit", action="credit")
    world.refuse(case.propose("email", action="email"))
    case.leased("pause")
    brief = oncoming.get(f"/handoffs/{offer(world, case, note='Watch the bank.')['handoffs'][0]['id']}")
    assert (brief["note"], brief.blockers) == ("Watch the bank.", {"effect_unknown", "refused"})
    assert brief["changed"][-1]["type"] == "proposal.refused"
    assert (brief["open_questions"], brief["prohibited_actions"]) == (["Was it insured?"], ["deploy"])
    assert [refusal["action"] for refusal in brief["refusals"]] == ["email"]
    assert [due["what"] for due in brief["due"]] == ["The approval of “credit” expires", "The case's deadline"]


def test_a_case_changes_hands_only_when_it_is_accepted(world):
    oncoming, cases = world.add_person("oncoming"), [owned(world), owned(world)]
    first, second = offer(world, *cases)["handoffs"]
    assert offer(world, cases[0], expect=409)["code"] == "already_offered"
    world.add_person().post(f"/handoffs/{first['id']}/accept", 403)
    oncoming.post(f"/handoffs/{first['id']}/accept")
    oncoming.post(f"/handoffs/{second['id']}/decline", reason="Too much on.")
    oncoming.post(f"/handoffs/{second['id']}/accept", 409)
    assert [case.read()["owner"] for case in cases] == ["oncoming", "reviewer"]
    assert offer(world, cases[0], expect=403)["code"] == "not_the_owner"


def test_the_oncoming_owners_access_is_checked_at_the_offer_and_at_acceptance(world):
    oncoming = world.add_person("oncoming", workflows=["refunds"])
    allowed, other = owned(world), owned(world, workflow="payroll")
    assert "payroll" in offer(world, allowed, other, expect=400)["errors"]["to"][0]
    [handoff] = offer(world, allowed)["handoffs"]
    change_access(actor=oncoming.actor, access=Access(roles=["reviewer"], workflows=["none"]), by=None)
    oncoming.post(f"/handoffs/{handoff['id']}/accept", 404)
    assert allowed.read()["owner"] == "reviewer"


def test_an_overdue_handoff_escalates_and_anyone_entitled_can_take_the_case_on(world):
    world.add_person("oncoming")
    case, colleague = owned(world), world.add_person("colleague")
    [handoff] = offer(world, case)["handoffs"]
    colleague.post(f"{case.path}/take-on", 403)
    world.wait(minutes=61)
    assert concerns(world) == concerns(world) == ["handoff_overdue"]
    assert colleague.post(f"{case.path}/take-on")["owner"] == "colleague"
    assert (concerns(world), colleague.get(f"/handoffs/{handoff['id']}")["status"]) == ([], "withdrawn")


def test_an_idle_case_escalates_until_someone_works_on_it_unless_it_has_a_review_date(world):
    idle = owned(world)
    owned(world).checkpoint(next_review_at=world.later(days=30))
    world.wait(days=4)
    assert concerns(world) == ["idle"]
    idle.resume()
    assert concerns(world) == []


def test_a_deactivated_owners_cases_escalate(world):
    case = owned(world)
    set_active(actor=world.reviewer.actor, active=False, by=None)
    assert concerns(world) == ["owner_gone"]
    assert case.events()[-1] == "case.escalated"
