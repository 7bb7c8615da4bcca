from datetime import timedelta

import pytest

from casekeep.dashboard.inbox.conflicts import Conflicts
from cases.actions import absences
from cases.models.handoffs import Absence
from core.actions.actors import set_active
from core.db import clock
from core.errors import Forbidden, Invalid
from tests.cases.test_handoff_pages import desk_of
from tests.support.mail import staff


@pytest.fixture
def people(world):
    return [staff(world, name) for name in ("owner", "cover", "third")]


def leave(person, cover=None, **fields):
    usual = {"ends_at": clock.now() + timedelta(days=2), "by": person.actor}
    return absences.add_absence(person=person.actor, cover=cover and cover.actor, **usual | fields)


def conflict(world, **fields):
    case = world.open(owner="owner", **fields)
    case.checkpoint(conflicts=["Which address?"])
    return case


def seen_by(people):
    return {each.actor.name for each in people if Conflicts().for_person(each.actor, clock.now()).exists()}


def test_the_cover_gets_the_owners_work_and_can_do_it_for_as_long_as_they_are_away(world, people):
    owner, cover, third = people
    case, _ = conflict(world), conflict(world)
    path, body = f"/conflicts/{case.read()['conflicts'][0]['id']}/decide", {"decision": "The new.", "reason": "Asked."}
    leave(owner, cover, starts_at=clock.now() + timedelta(days=1))
    assert seen_by(people) == {"owner"}
    cover.post(path, 403, **body)
    world.wait(hours=25)
    assert seen_by(people) == {"owner", "cover"}
    third.post(path, 403, **body)
    cover.post(path, **body)
    assert case.read()["owner"] == "owner"
    world.wait(days=1)
    assert seen_by(people) == {"owner"}


@pytest.mark.parametrize("trouble", ["no cover", "chain", "circle", "deactivated"])
def test_with_no_cover_at_work_every_reviewer_sees_it_and_is_told(world, people, told, trouble):
    owner, cover, third = people
    leave(owner, None if trouble == "no cover" else cover)
    if trouble in ("chain", "circle"):
        leave(cover, third if trouble == "chain" else owner)
    elif trouble == "deactivated":
        set_active(actor=cover.actor, active=False, by=None)
    conflict(world)
    assert "third" in seen_by(people)
    assert "A conflict needs a decision" in told()["third"]


def test_an_earlier_absences_cover_counts_for_nothing(world, people):
    owner, cover, _ = people
    leave(owner, cover)
    world.wait(days=3)
    leave(owner)
    conflict(world)
    assert seen_by(people) == {"owner", "cover", "third"}


def test_a_cover_gains_no_access_and_what_they_may_not_read_goes_to_the_others(world, people):
    limited = world.add_person("limited", workflows=["refunds"])
    absence = leave(people[0], limited)
    case = conflict(world, workflow="payroll")
    limited.get(case.path, 404)
    assert seen_by([*people, limited]) == {"owner", "cover", "third"}
    absences.end_absence(absence_id=absence.pk, by=people[0].actor)
    for unable in (limited, world.manager, people[0]):
        with pytest.raises(Invalid) as refusal:
            leave(people[0], unable)
        assert refusal.value.errors.keys() == {"cover"}


def test_a_cover_gains_no_group_and_cannot_approve_their_own_agents_proposal(world):
    world.policy(actions={"refund": {"approvals": 1, "group": "finance"}, "credit": {"approvals": 1}})
    owner, cover = world.add_person("owner", groups=["finance"]), world.add_person("cover")
    typed = {"cover": cover.actor.pk, "ends_at": f"{clock.now() + timedelta(days=2):%Y-%m-%dT%H:%M}"}
    assert "cover cannot give approvals that need: finance" in desk_of(owner).do("add-absence", **typed).text
    own = world.open(owner="owner", by=world.add_agent(operator=cover.actor)).propose(action="credit")
    world.approve(own, 403, by=cover)
    case = world.open(owner="owner")
    cover.call("POST", f"/proposals/{case.propose()['id']}/approve", {"revision": 1})
    assert case.outcome()["next"] == "await_approval"


def test_the_cover_is_told_and_the_absent_hear_of_what_still_waits_on_their_return(world, people, told):
    leave(people[0], people[1])
    conflict(world)
    sent = told()
    assert sent.keys() == {"cover"} and "named as cover" in sent["cover"] and "conflict" in sent["cover"]
    world.wait(days=3)
    assert "conflict" in told()["owner"]


def test_only_the_person_or_their_manager_says_when_they_are_away(world, people):
    owner, cover, _ = people
    absence = leave(owner, cover, by=world.manager.actor)
    for other in (cover.actor, world.add_person(roles=["manager"], workflows=["refunds"]).actor):
        with pytest.raises(Forbidden):
            absences.end_absence(absence_id=absence.pk, by=other)
    for fault in ({}, {"ends_at": clock.now() - timedelta(hours=1)}):
        with pytest.raises(Invalid):
            leave(owner, **fault)
    assert "is away" in cover.post("/handoffs", 400, cases=[world.open().id], to="owner")["errors"]["to"][0]
    assert owner.actor not in desk_of(world.manager).open("reassign").context["chosen"].fields["to"].queryset
    desk = desk_of(owner)
    assert "Covered by cover" in desk.read("team")
    desk.client.post(f"/team/absences/{absence.pk}/end/")
    assert not Absence.objects.exists()
