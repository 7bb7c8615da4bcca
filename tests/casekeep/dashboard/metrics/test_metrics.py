"""Each metric, on a history whose right value is worked out beside it."""

from datetime import timedelta

import pytest
from django.core.management import call_command

from cases.actions.fallback import check_unapproved
from cases.models import Case
from core.db import clock
from reconciliation.actions.duplicates import dismiss_duplicate_flag
from retention.models import Record
from tests.casekeep.integrations.transcripts.samples import lines, runs
from tests.support.world import REFUND

MINUTE = 60


def read(world, query="", by=None):
    return (by or world.manager).get(f"/metrics?{query}")["metrics"]


def figure(world, key, query="", by=None):
    found = read(world, query, by)[key]
    return found["value"], found["count"], found["of"]


def minutes(found):
    """The real clock also runs between steps, so times are compared to the nearest minute."""
    return round(found["median"] / MINUTE), round(found["p90"] / MINUTE)


def by_hand(world, case, **fields):
    return world.reviewer.post(f"{case.path}/manual-effects", outcome="refund", evidence="Done.", **REFUND | fields)


def offer(world, to):
    case = world.open(owner=world.reviewer.actor.name, resume=False)
    return "/handoffs/" + world.reviewer.post("/handoffs", cases=[case.id], to=to.actor.name)["handoffs"][0]["id"]


def test_with_no_data_every_metric_is_null_and_still_defined(world):
    metrics = read(world, "from=&to=&workflow=")
    assert len(metrics) == 12
    for found in metrics.values():
        assert (found["value"], found["count"], found["of"], found["median"]) == (None, 0, 0, None)
        assert found["definition"] and found["denominator"]


def test_stale_resumes_are_those_that_met_a_changed_source(world):
    case = world.open()
    case.checkpoint(sources=[{"uri": "shop://1", "version": "1"}])
    case.resume()
    assert figure(world, "stale_resumes") == (0, 0, 2)
    world.source.post("/sources", uri="shop://1", version="2")
    case.resume()
    case.checkpoint(sources=[{"uri": "shop://1", "version": "2"}])
    case.resume()
    assert figure(world, "stale_resumes") == (1 / 4, 1, 4)


def test_a_duplicate_counts_even_once_its_flag_is_dismissed(world):
    case = world.open()
    world.verify(case.sent("accepted"), True)
    world.open().sent("accepted", subject="order-2")
    world.open().sent("not_sent", subject="order-3")
    again = by_hand(world, case)
    assert figure(world, "duplicated_effects") == (1 / 3, 1, 3)
    dismiss_duplicate_flag(attempt_id=again["id"], reason="Taken back.", by=world.reviewer.actor)
    assert figure(world, "duplicated_effects") == (1 / 3, 1, 3)


def test_only_a_send_stopped_as_a_repeat_is_a_duplicate_prevented(world):
    case = world.open()
    proposal = case.propose()
    case.dispatch(proposal, 409)
    world.approve(proposal)
    case.report(case.dispatch(proposal), "no_response")
    case.dispatch(proposal, 409)
    case.dispatch(proposal, 409)
    assert figure(world, "duplicates_prevented") == (2, 2, 4)


def test_an_idle_case_is_abandoned_unless_it_has_ended_or_a_review_is_ahead(world):
    world.open()
    world.open().checkpoint(next_review_at=world.later(days=10))
    world.reviewer.post(f"{world.open().path}/cancel", reason="Withdrawn.")
    world.wait(days=4)
    world.open()
    assert figure(world, "abandoned_cases") == (1 / 4, 1, 4)


def test_reconciliation_time_gives_the_median_the_90th_percentile_and_those_still_open(world):
    world.open().sent(subject="never reported")
    world.verify(world.open().sent("accepted", subject="never in doubt"), True)
    world.wait(minutes=5)
    assert figure(world, "reconciliation_time") == (None, 0, 1)
    for wait in (10, 20, 70):
        attempt = world.open().sent("no_response", subject=f"order-{wait}")
        world.wait(minutes=wait)
        world.verify(attempt, True)
    found = read(world)["reconciliation_time"]
    assert (found["value"], found["count"], found["of"], found["open"]) == (found["median"], 3, 4, 1)
    assert minutes(found) == (20, 20 + 0.8 * (70 - 20))


def test_a_handoff_succeeds_if_it_is_accepted_in_time(world):
    oncoming = world.add_person()
    prompt, late, declined, withdrawn, _ignored = (offer(world, oncoming) for _ in range(5))
    world.wait(minutes=10)
    oncoming.post(f"{prompt}/accept")
    oncoming.post(f"{declined}/decline", reason="Busy.")
    world.reviewer.post(f"{withdrawn}/withdraw")
    world.wait(minutes=100)
    oncoming.post(f"{late}/accept")
    offer(world, oncoming)
    found = read(world)["successful_handoffs"]
    assert (found["value"], found["count"], found["of"], found["open"]) == (1 / 4, 1, 4, 1)
    assert minutes(found) == (60, 100)


def test_correction_effort_is_corrections_for_each_case_worked_on(world):
    case, _untouched = world.open(), world.open()
    world.reviewer.post(f"/records/{case.record()['id']}/correct", content="Right.", reason="Wrong.")
    world.reviewer.post(f"/records/{case.record()['id']}/supersede", content="Newer.", reason="Old.")
    case.amend(objective="Refund the shade.")
    case.amend(objective="Refund both.")
    assert figure(world, "correction_effort") == (3 / 2, 3, 2)


def test_review_burden_counts_peoples_decisions_and_times_their_waits(world):
    world.policy(actions={"note": {"approvals": 0}})
    case = world.open()
    approved, refused = case.propose(), world.open().propose(subject="order-2")
    world.open().propose(subject="still waiting")
    world.open().propose(action="note")
    world.wait(minutes=10)
    world.approve(approved)
    case.resume()
    attempt = case.report(case.dispatch(approved), "accepted")
    world.verify(attempt, None, by=world.agent)
    world.verify(attempt, True)
    world.wait(minutes=20)
    world.refuse(refused)
    found = read(world)["review_burden"]
    assert (found["value"], found["count"], found["of"], found["open"]) == (3 / 4, 3, 4, 1)
    assert minutes(found) == (20, 28)


def test_storage_cost_is_the_bytes_written_in_the_period(world):
    first, second = world.open(), world.open()
    since = world.later()
    first.record("a" * 1000)
    first.record("é" * 100)
    second.record([1, 2])
    written = (1000 + 2) + (2 * 100 + 2) + len("[1,2]")
    assert figure(world, "storage_cost", f"from={since}") == (written, 3, 2)


def test_model_cost_never_adds_currencies_together(world):
    case = world.open()
    case.checkpoint(usage={"input_tokens": 5})
    assert figure(world, "model_cost") == (None, 0, 0)
    case.checkpoint(usage={"cost": "0.10", "input_tokens": 100, "output_tokens": 7})
    case.checkpoint(usage={"cost": "0.20"})
    world.open().checkpoint(usage={"cost": "900", "currency": "JPY"})
    reply = world.manager.get("/metrics")
    assert figure(world, "model_cost") == ("0.3", 2, 1)
    assert reply["metrics"]["model_cost"]["currency"] == "USD"
    assert reply["usage"] == {"costs": {"USD": "0.3", "JPY": "900"}, "input_tokens": 105, "output_tokens": 7}


def test_work_by_hand_is_sound_if_it_was_approved_no_repeat_and_verified(world):
    sound, unapproved, unverified = world.open(), world.open(), world.open()
    sound.approved()
    world.verify(by_hand(world, sound), True)
    by_hand(world, sound)
    unapproved.propose(subject="order-2")
    world.verify(by_hand(world, unapproved, subject="order-2"), True)
    unverified.approved(subject="order-3")
    by_hand(world, unverified, subject="order-3")
    assert figure(world, "manual_fallback_quality") == (1 / 3, 1, 3)
    assert read(world)["manual_fallback_quality"]["open"] == 1


def test_an_erasure_changes_no_figure(world):
    case = world.open(subjects=["email:pat@example.com"], owner=world.reviewer.actor.name)
    case.checkpoint(summary="Pat's lamp.", usage={"cost": "0.25"})
    world.reviewer.post(f"/records/{case.record()['id']}/correct", content="Right.", reason="Wrong.")
    case.read()
    case.checkpoint()
    world.verify(case.sent("no_response"), True)
    world.verify(by_hand(world, case), True)
    oncoming = world.add_person()
    [handoff] = world.reviewer.post("/handoffs", cases=[case.id], to=oncoming.actor.name)["handoffs"]
    oncoming.post(f"/handoffs/{handoff['id']}/accept")
    world.reviewer.post(f"{case.path}/close", disposition="Refunded.")
    before = read(world)
    assert [key for key, found in before.items() if found["value"] is None] == ["wrong_automatic_effects"]

    world.request("erasure", "email:pat@example.com")
    world.run("propagation")

    assert not Record.objects.filter(folder=case.id, body__isnull=False).exists()
    assert read(world) == before


def test_a_manager_sees_only_their_own_workflows(world):
    world.open()
    world.open(workflow="incidents")
    limited = world.add_person(roles=["manager"], workflows=["incidents"])
    assert figure(world, "stale_resumes")[2] == 2
    assert figure(world, "stale_resumes", "workflow=refunds")[2] == 1
    assert figure(world, "stale_resumes", by=limited)[2] == 1
    assert {found["value"] for found in read(world, "workflow=refunds", limited).values()} == {None}
    for other in (world.agent, world.reviewer, world.admin, world.privacy):
        other.get("/metrics", 403)


def test_imported_history_is_kept_apart_from_live_work(world, tmp_path):
    (file := tmp_path / "runs.jsonl").write_text(lines(runs(2)))
    call_command("import_transcripts", str(file), "--workflow", "support")
    assert {found["value"] for found in read(world).values()} == {None}
    imported = Case.objects.count()
    world.open()
    assert figure(world, "abandoned_cases", "origin=transcript")[2] == imported > 0


def test_a_period_takes_dates_which_include_their_last_day_or_times(world):
    world.open()
    opened = Case.objects.get().opened_at
    day, time = opened.date(), opened.isoformat()
    opened_in = {
        f"from={day}&to={day}": 1,
        f"to={day - timedelta(days=1)}": 0,
        f"from={day + timedelta(days=1)}": 0,
        f"from={time}": 1,
        f"to={time.replace('+00:00', 'Z')}": 0,
        f"from={clock.now().isoformat().replace('+', '%2B')}": 0,
    }
    assert {query: figure(world, "abandoned_cases", query)[2] for query in opened_in} == opened_in


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ("from=yesterday", "from"),
        ("to=2030-02-30", "to"),
        ("to=9999-12-31", "to"),
        ("from=2030-01-01T09:00:00", "from"),
        ("from=2030-02-01&to=2030-01-01", "to"),
        ("workflow=%00", "workflow"),
        ("since=2030-01-01", "since"),
    ],
)
def test_a_bad_period_names_its_field(world, query, field):
    assert list(world.manager.get(f"/metrics?{query}", 400)["errors"]) == [field]


def test_the_wait_for_a_first_decision_ends_at_the_first(world):
    proposal = world.open().propose()
    world.wait(minutes=10)
    world.reviewer.post(f"/proposals/{proposal['id']}/request-changes", revision=1, reason="Say why.")
    world.wait(hours=3)
    world.approve(proposal)
    assert minutes(read(world)["review_burden"]) == (10, 10)


def test_a_decline_or_an_edit_ends_a_wait_and_a_withdrawn_proposal_has_none(world):
    case = world.open("refund", "other", "third")
    declined, withdrawn = case.propose(), case.propose("other", subject="order-2")
    edited = case.propose("third", subject="order-3", arguments={"note": "Sorry."})
    lowered = world.open().propose(subject="order-4")
    world.wait(minutes=2)
    world.approve(lowered, amount="5.00")
    world.reviewer.post(f"/proposals/{declined['id']}/decline", revision=1, reason="Not this one.")
    world.agent.post(f"/proposals/{withdrawn['id']}/withdraw", lease=case.lease)
    world.reviewer.call("POST", f"/proposals/{edited['id']}/approve", {"revision": 1, "arguments": {"note": "Oops."}})
    found = read(world)["review_burden"]
    assert (found["count"], found["open"], minutes(found)) == (3, 0, (2, 2))


def test_unapproved_work_by_hand_is_no_open_wait_and_looking_into_it_is_a_decision(world):
    attempt = by_hand(world, world.open())
    before = read(world)["review_burden"]
    check_unapproved(attempt_id=attempt["id"], reason="It was owed.", by=world.add_person().actor)
    after = read(world)["review_burden"]
    assert (before["open"], after["open"], after["count"] - before["count"]) == (0, 0, 1)
