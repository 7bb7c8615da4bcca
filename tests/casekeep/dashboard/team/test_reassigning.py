from cases.models import Handoff
from tests.cases.test_handoff_pages import desk_of
from tests.cases.test_handoffs import offer, owned
from tests.support.mail import staff


def test_reassigning_shows_what_will_move_leaves_what_changed_and_tells_the_new_owner(world, told):
    desk, heir = desk_of(world.manager), staff(world, "heir", workflows=["refunds"])
    world.add_person("oncoming")
    offered, plain, ended, taken = (owned(world) for _ in range(4))
    barred = owned(world, workflow="payroll")
    offer(world, offered)
    shown = desk.client.get("/team/reassign/", {"owner": world.reviewer.actor.pk, "to": heir.actor.pk})
    assert "4 cases from reviewer to heir" in shown.text and "no access to 1 case," in shown.text
    world.reviewer.post(f"{ended.path}/cancel", reason="Withdrawn.")
    taken.amend(owner="oncoming")
    unseen, cases = owned(world), [offered, plain, ended, taken, barred]

    chosen = {"owner": world.reviewer.actor.pk, "to": heir.actor.pk, "case_ids": [case.id for case in cases]}
    receipt = desk.send(shown, **chosen, reason="Moved to another team.").text

    left = ", ".join(str(case.read()["number"]) for case in cases[2:])
    assert "heir now owns 2 more cases" in receipt and f"left as they are: {left}." in receipt
    owners = [case.read()["owner"] for case in (*cases, unseen)]
    assert owners == ["heir", "heir", "reviewer", "oncoming", "reviewer", "reviewer"]
    assert not Handoff.objects.filter(status="offered").exists()
    assert told()["heir"].count("A case was assigned to you") == 2
    brief = desk_of(heir).read("handoff", Handoff.objects.get(case=plain.id).pk)
    assert "manager assigned this case to heir" in brief and "Moved to another team." in brief


def test_only_a_manager_reassigns_and_only_cases_that_they_may_read(world, desk):
    case, heir = owned(world, objective="canary7"), world.add_person("heir")
    chosen = {"owner": world.reviewer.actor.pk, "to": heir.actor.pk, "reason": "Mine now."}
    assert desk.open("reassign").status_code == 403
    outsider = desk_of(world.add_person(roles=["manager"], workflows=["other"]))
    assert "No case can move" in outsider.read("reassign", **chosen)
    for id in (case.id, "nonsense"):
        reply = outsider.client.post("/team/reassign/", chosen | {"case_ids": [id]})
        assert reply.status_code == 200 and "canary7" not in reply.text
    assert case.read()["owner"] == "reviewer"


def test_amend_cannot_take_a_colleagues_case_or_give_one_to_a_manager(world, desk, told):
    staff(world, "colleague")
    theirs, mine = world.open(owner="colleague"), owned(world)
    assert theirs.amend(403, owner="reviewer")["code"] == "not_the_owner"
    assert "Ask them to hand it off" in desk.do("amend-case", theirs.id, owner="reviewer", reason="Mine.").text
    theirs.amend(owner="colleague", objective="Something else.")
    assert "active reviewer" in mine.amend(400, owner=world.manager.actor.name)["errors"]["owner"][0]
    assert told() == {}
    assert mine.amend(owner="colleague")["owner"] == "colleague"
    assert "A case was assigned to you" in told()["colleague"]


def test_amend_explains_mistakes_in_plain_words(world, desk):
    case = owned(world)
    for typed, words in (
        ({"budget": "10"}, "currency as three letters"),
        ({"prohibited_actions": "x" * 300}, "Give a name of 1 to"),
        ({"prohibited_actions": "\n".join(map(str, range(201)))}, "List at most 200."),
        ({"owner": ""}, "cannot be left with no owner"),
    ):
        page = desk.do("amend-case", case.id, reason="Changed.", **typed).text
        assert words in page and "should have" not in page


def test_decline_says_who_keeps_the_case_and_does_not_open_once_the_handoff_has_ended(world):
    oncoming = desk_of(world.add_person("oncoming"))
    for case, words in ((world.open(), "It still has no owner."), (owned(world), "It stays with reviewer.")):
        id = offer(world, case)["handoffs"][0]["id"]
        assert words in oncoming.read("decline-handoff", id)
        assert words in oncoming.do("decline-handoff", id, reason="Busy.").text
        again = oncoming.open("decline-handoff", id)
        assert again.status_code == 409 and "already declined" in again.text
