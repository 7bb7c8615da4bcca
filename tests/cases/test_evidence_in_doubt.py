"""Evidence in doubt stops the writes that it bears on, and never a read."""

from datetime import UTC, datetime

import pytest

from casekeep.dashboard.inbox.approvals import Approvals
from casekeep.dashboard.inbox.todos import BlockedCases, StoppedBySettings
from cases.actions import todos
from cases.rules import gate
from cases.rules.facts import CaseFacts, OutcomeFacts
from core.db import clock

ORDER, STATUS = "shop://order-1", "status://provider"


def test_a_read_goes_on_whatever_is_in_doubt(world):
    world.policy(actions={"look": {"kind": "read"}})
    case = world.open("refund", "look", target=ORDER)
    note = case.record()
    sources = [{"uri": ORDER, "version": "1"}, {"uri": STATUS, "version": "1", "max_age": "PT1M"}]
    case.checkpoint(sources=sources, conflicts=["The logs disagree."])
    write, read = case.approved(), case.propose("look", action="look")
    for uri in (ORDER, STATUS):
        world.source.post("/sources", uri=uri, version="2")
    world.reviewer.post(f"/records/{note['id']}/supersede", content="Newer.", reason="It moved on.")
    world.wait(minutes=2)

    doubts = {"conflict_open", "target_changed", "source_changed", "source_stale", "record_superseded"}
    assert case.dispatch(write, 409).blockers == doubts
    assert case.outcome("look")["next"] == "dispatch"
    case.dispatch(read)


def test_a_correction_behind_the_checkpoint_stops_no_read_and_no_new_undo(world):
    world.policy(actions={"look": {"kind": "read"}, "refund": {"undo": "recharge"}})
    case = world.open("refund", "look", "undo")
    world.verify(case.sent("accepted"), True)
    note = case.record()
    case.checkpoint(sources=[{"uri": ORDER, "version": "1"}], records=[note["id"]])
    read = case.propose("look", action="look")
    world.reviewer.post(f"/records/{note['id']}/correct", content="Right.", reason="It was wrong.")
    world.run("propagation")

    assert "record_corrected" in case.read().blockers
    case.dispatch(read)
    case.dispatch(case.approved("undo", action="recharge", undoes="refund"))


@pytest.mark.parametrize(
    ("stated", "code"),
    [
        ({"conflicts": [{"text": "The logs disagree.", "outcomes": ["notify"]}]}, "conflict_open"),
        ({"sources": [{"uri": STATUS, "version": "1", "outcomes": ["notify"]}]}, "source_changed"),
    ],
)
def test_doubt_that_names_an_outcome_stops_it_and_those_after_it(world, stated, code):
    after = {"refund": [], "notify": [], "report": ["notify"]}
    case = world.open(outcomes=[{"key": key, "description": "Do it.", "after": keys} for key, keys in after.items()])
    case.checkpoint(**stated)
    world.source.post("/sources", uri=STATUS, version="2")

    stopped = {each["key"] for each in case.read()["outcomes"] if code in {b["code"] for b in each["blockers"]}}
    assert stopped == {"notify", "report"}
    case.dispatch(case.approved())


def test_doubt_that_names_an_unknown_outcome_stops_them_all():
    case = CaseFacts(outcomes=(OutcomeFacts(key="refund"),), open_conflicts=(("refnud",),))

    assert [each.code for each in gate.evaluate(case, now=datetime.now(UTC)).stopping("refund")] == ["conflict_open"]


def test_a_blocker_leads_to_the_source_that_changed(world):
    case = world.open()
    case.checkpoint(sources=[{"uri": ORDER, "version": "1"}, {"uri": STATUS, "version": "1"}])
    proposal = case.approved()
    world.source.post("/sources", uri=STATUS, version="2")

    [at_dispatch], resumed = case.dispatch(proposal, 409)["blockers"], case.resume()
    assert "number 2" in at_dispatch["message"] and STATUS not in str(at_dispatch)
    assert [resumed["case"]["sources"][index]["uri"] for index in at_dispatch["sources"]] == [STATUS]
    assert resumed["blockers"][0]["uris"] == [STATUS]


@pytest.mark.parametrize("by_policy", [False, True])
def test_a_prohibited_action_is_not_offered_for_approval(world, by_policy):
    case, reviewer = world.open(), world.reviewer
    world.policy(actions={"refund": {"prohibited": by_policy}})
    case.checkpoint(prohibited_actions=[] if by_policy else ["refund"])
    proposal = case.propose()
    todos.catch_up()

    assert world.approve(proposal, 409).blockers == {"action_prohibited"}
    assert not Approvals().for_person(reviewer.actor, clock.now()).exists()
    section = StoppedBySettings() if by_policy else BlockedCases()
    assert [each.code for each in section.waiting(clock.now())] == ["action_prohibited"]
