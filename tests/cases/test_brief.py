"""The brief over the API: its size, its narrowing, its readers and its read log."""

from dataclasses import replace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from cases.models import Case
from cases.queries import recovery
from cases.rules import gate
from core.db import clock
from tests.support.briefs import mark_of, sections_of


def brief_of(case, query="", by=None, expect=200):
    return (by or case.worker).get(f"{case.path}/brief?{query}", expect)


def times_read(world, record, by):
    return len(world.privacy.get(f"/reads?record={record['id']}&actor={by.actor.name}")["results"])


def test_logs_never_crowd_out_a_pinned_record_and_only_what_is_shown_is_logged(world):
    case = world.open()
    pinned = case.record("Never restart the primary.", pinned=True)
    logs = [case.record(f"Log {number}: {'timeout ' * 1875}", kind="log") for number in range(52)]

    brief = brief_of(case, "max_chars=4000", world.substitute)

    shown = [item["record"] for item in brief["items"] if item["kind"] == "record"]
    assert len(brief["text"]) <= 4000
    assert "> Never restart the primary." in brief["text"]
    assert shown == [log["id"] for log in logs[-len(shown) :]]
    assert brief["omitted"] == [{"kind": "record", "count": 52 - len(shown)}]
    assert f"GET /records/{logs[-1]['id']}" in brief["text"]
    assert f"{52 - len(shown)} records" in sections_of(brief["text"])["Left out"]
    assert [times_read(world, each, world.substitute) for each in (pinned, logs[-1], logs[20])] == [1, 1, 0]


def test_a_correction_that_had_no_room_is_not_taken_as_read(world):
    case = world.open()
    world.reviewer.post(f"/records/{case.record()['id']}/correct", content="Long. " * 1000, reason="It was wrong.")
    for size, blockers in ((3000, {"record_corrected"}), (9000, set())):
        brief_of(case, f"max_chars={size}")
        case.checkpoint()
        assert world.manager.get(case.path).blockers - {"lease_held"} == blockers


def test_one_outcomes_brief_keeps_what_it_follows_and_every_effect_in_doubt(world):
    after = {"label": [], "refund": ["label"], "letter": [], "voucher": []}
    case = world.open(outcomes=[{"key": key, "description": f"Do the {key}.", "after": after[key]} for key in after])
    case.propose("letter", action="write")
    case.sent("no_response", "voucher", action="issue")

    brief = brief_of(case, "outcome=refund")

    steps = [(item["code"], *item["outcomes"]) for item in brief["items"] if item["kind"] == "next_step"]
    assert steps == [("", "label"), ("propose", "label"), ("blocked", "refund")]
    assert "The verdict does not stop every outcome." in brief["text"]
    assert "letter" not in brief["text"]
    assert mark_of(brief["text"], "For `voucher`, `issue`") == "unknown"
    assert {"kind": "next_step", "count": 2} in brief["omitted"]


@pytest.mark.parametrize("query", ["outcome=nothing", "max_chars=0", "max_chars=many", "max_chars=100", "size=9"])
def test_a_bad_request_names_its_field(world, query):
    assert list(brief_of(world.open(), query, expect=400)["errors"]) == [query.split("=")[0]]


def test_a_provider_that_the_workflow_is_not_shared_with_gets_no_brief(world):
    world.policy(providers=["first"])
    case = world.open(by=world.add_agent(provider="first"))
    assert brief_of(case, by=world.add_agent(provider="second"), expect=403)["code"] == "provider_not_allowed"


def test_a_decision_is_marked_once_the_reading_that_it_upheld_is_challenged(world):
    case = world.open()
    for text in ("The deploy.", "The provider."):
        case.checkpoint(findings=[{"key": "cause", "text": text}])
    world.reviewer.post(
        f"/conflicts/{case.read()['conflicts'][0]['id']}/decide", decision="later", reason="They agree."
    )

    def decision():
        return next(
            (each["origin"], each["standing"]) for each in brief_of(case)["items"] if each["kind"] == "decision"
        )

    assert decision() == ("person", "current")
    case.checkpoint(findings=[{"key": "cause", "text": "The disk."}])
    assert decision() == ("person", "challenged")


def test_what_happened_in_the_pause_is_still_told_after_resuming(world):
    case = world.open()
    proposal = case.propose()
    case.checkpoint()
    case.leased("pause")
    world.approve(proposal)
    case.resume(world.reviewer)
    case.checkpoint()
    case.leased("pause")
    case.resume(world.substitute)
    sections = sections_of(brief_of(case)["text"])
    assert "`proposal approved` for `refund` (person `reviewer`)" in sections["What changed"]
    assert f"POST /proposals/{proposal['id']}/dispatch" in sections["Next steps"]


def test_more_records_and_outcomes_take_no_more_statements(world):
    def statements(size):
        case = world.open(*(f"step-{number}" for number in range(size)))
        for number in range(size):
            case.propose(f"step-{number}", subject=f"order-{size}-{number}")
            case.record()
        with CaptureQueriesContext(connection) as captured:
            brief_of(case)
        return len(captured)

    assert statements(6) == statements(1)


def test_a_reversible_effect_bounds_the_work_until_it_is_undone(world):
    world.policy(actions={"trace": {"undo": "untrace"}})
    case = world.open("on", "off")
    world.verify(case.sent("accepted", "on", action="trace"), True)
    text = brief_of(case, "outcome=off")["text"]
    assert mark_of(text, "For `on`, `trace`") == "not undone"
    assert "propose `untrace` and say that it undoes `on`" in brief_of(case)["text"]

    world.verify(case.sent("accepted", "off", action="untrace", undoes="on"), True)
    text = brief_of(case)["text"]
    assert mark_of(text, "For `on`, `trace`") == "undone"
    assert "close the case" in sections_of(text)["Next steps"]


def test_a_wait_is_told_while_it_lasts_and_with_its_note_afterwards(world):
    case = world.open()
    wait = case.leased("waits", description="The provider's update.", until=world.later(hours=1))
    assert mark_of(sections_of(brief_of(case)["text"])["In the way"], "> The provider's") == "current"
    world.wait(hours=2)
    assert mark_of(brief_of(case)["text"], "> The provider's") == "overdue"
    world.reviewer.post(f"/waits/{wait['id']}/end", note="They confirm it.")
    text = brief_of(case)["text"]
    assert (mark_of(text, "> The provider's"), "> They confirm it." in text) == ("ended", True)


def test_a_large_brief_holds_more_records_than_the_recovery_record_does(world):
    case = world.open()
    for number in range(6):
        case.record(f"Log {number}: {'timeout ' * 1875}", kind="log")

    brief = brief_of(case, "max_chars=100000")

    assert (brief["omitted"], brief["text"].count("timeout")) == ([], 6 * 1875)


def test_the_blocker_for_a_stale_record_names_it(world):
    case = world.open()
    source = case.record()
    derived = case.record("Made from it.", parents=[source["id"]])
    world.reviewer.post(f"/records/{source['id']}/correct", content="Another note.", reason="It was wrong.")
    world.run("propagation")
    facts = recovery.recover(Case.objects.get(pk=case.id), world.agent.actor, clock.now())[1].case
    stale_only = replace(facts, record_changes=tuple(each for each in facts.record_changes if not each.successor))

    (blocker,) = gate.evaluate(stale_only, now=clock.now()).blockers

    assert f"/records/{derived['id']}" in blocker.remedy


def test_a_changed_target_is_in_every_outcomes_brief(world):
    case = world.open("refund", "letter", target="order:1")
    case.checkpoint(sources=[{"uri": "order:1", "version": "1", "outcomes": ["letter"]}])
    world.source.post("/sources", uri="order:1", version="2")

    assert mark_of(brief_of(case, "outcome=refund")["text"], "The target `order:1`") == "changed"
