import pytest

from cases.models import Attempt
from core import jobs
from core.actions.actors import Access, change_access
from retention.models import Pin, Read

SEEN = {"subject": "order-1", "amount": "40.0", "currency": "usd"}


def status(world, attempt):
    return world.reviewer.get(f"/attempts/{attempt['id']}")["status"]


def proposal_of(case, key="refund"):
    return case.outcome(key)["proposal"]


def test_the_six_types_are_kept_apart_on_the_way_to_success(world):
    case = world.open()
    attempt = case.sent()
    assert (case.outcome()["next"], Pin.objects.count()) == ("await_result", 1)
    reported = case.report(attempt, "accepted", receipt={"id": "re_1"}, correlation_id="req-9")
    assert (reported["status"], reported["basis"], case.outcome()["next"]) == ("acknowledged", None, "verify")
    assert world.agent.post(f"/attempts/{attempt['id']}/observe", text="Thanked us.")["status"] == "acknowledged"

    verified = world.verify(attempt, True, by=world.agent, observed=SEEN)
    assert (verified["status"], verified["basis"]) == ("succeeded", "worker")
    outcome = case.outcome()
    assert (outcome["status"], outcome["next"], Pin.objects.count()) == ("done", "done", 0)
    assert (outcome["attempt"]["receipt"], outcome["attempt"]["correlation_id"]) == ({"id": "re_1"}, "req-9")
    assert case.dispatch(outcome["proposal"], 409).blockers == {"effect_done"}
    assert case.read()["duplicates_prevented"] == 1


def test_silence_is_unknown_on_read_before_any_job_has_run(world):
    case = world.open()
    attempt = case.sent()
    world.wait(seconds=61)
    assert (status(world, attempt), Attempt.objects.get().status) == ("unknown", "in_flight")
    assert case.resume(world.substitute, takeover=True)["verdict"] == "reconcile"
    assert case.outcome()["next"] == "reconcile"
    assert case.dispatch(proposal_of(case), 409).blockers == {"effect_unknown"}
    assert case.propose("refund", 409, amount="39.00").blockers == {"effect_unknown"}
    assert case.events()[-1] == "dispatch.blocked"


def test_the_job_writes_down_lapsed_attempts_and_leases_once(world):
    case = world.open()
    case.sent()
    world.wait(minutes=6)
    for _ in range(2):
        jobs.registered()["reconciliation"].drain()
    assert case.events()[-3:] == ["attempt.dispatched", "attempt.lapsed", "lease.lapsed"]
    assert Attempt.objects.get().status == "unknown"


def test_a_repeated_dispatch_with_its_key_gives_no_second_permission(world):
    case = world.open()
    proposal = case.approved()
    first, again = case.dispatch(proposal, key="k"), case.dispatch(proposal, key="k")
    assert (again["id"], again["may_send"], again["replayed"]) == (first["id"], False, True)


@pytest.mark.parametrize("result", ["rejected", "not_sent"])
def test_a_definite_failure_is_retried_under_the_same_approval_and_key(world, result):
    case = world.open()
    first = case.sent(result)
    assert first["status"] == "failed"
    assert case.dispatch(proposal_of(case))["idempotency_key"] == first["idempotency_key"]


def test_a_rejection_that_may_not_be_definite_stays_unknown(world):
    case = world.open("a", "b")
    assert case.report(case.sent(None, "a"), "rejected", http_status=503)["status"] == "unknown"
    lost = case.sent("no_response", "b", subject="order-2")
    assert [case.report(lost, result)["status"] for result in ("rejected", "not_sent")] == ["unknown", "unknown"]


def test_only_the_sender_reports_and_may_do_so_once_fenced_and_barred(world):
    case = world.open()
    attempt = case.sent()
    case.resume(world.substitute, takeover=True)
    world.substitute.post(f"/attempts/{attempt['id']}/report", 403, result="not_sent")
    change_access(actor=world.agent.actor, access=Access(workflows=["other"]), by=None)
    reply = world.agent.post(f"/attempts/{attempt['id']}/report", result="accepted", receipt="re_1")
    assert (reply["status"], reply["receipt"]) == ("acknowledged", None)
    assert case.outcome()["attempt"]["receipt"] == "re_1"


def test_absence_counts_only_from_a_look_begun_after_the_quiet_period(world):
    world.destination(send_seconds=10, settle_seconds=100)
    attempt = world.open().sent("no_response")
    world.wait(seconds=60)
    early = world.later(seconds=0)
    assert "settling time" in world.verify(attempt, False)["verifications"][-1]["why_not"]
    assert world.resolve(attempt, "failed", 409)["retry_after"] <= 50
    world.destination(settle_seconds=0)
    assert world.verify(attempt, False)["status"] == "unknown"
    world.wait(seconds=60)
    assert world.verify(attempt, False, looked_at=early)["status"] == "unknown"
    assert world.verify(attempt, None)["status"] == "unknown"
    assert world.verify(attempt, False, by=world.agent)["status"] == "unknown"
    assert world.verify(attempt, False)["status"] == "failed"


def test_a_look_cannot_be_dated_in_the_future(world):
    attempt = world.open().sent("no_response")
    body = {"found": False, "evidence": "Nothing.", "looked_at": world.later(hours=1)}
    assert "looked_at" in world.reviewer.post(f"/attempts/{attempt['id']}/verify", 400, **body)["errors"]


def test_absence_after_a_receipt_is_a_dispute_that_only_a_person_resolves(world):
    attempt = world.open().sent("accepted")
    world.wait(seconds=61)
    assert world.verify(attempt, False)["status"] == "disputed"
    assert world.verify(attempt, True, by=world.agent, observed=SEEN)["status"] == "disputed"
    world.agent.post(f"/attempts/{attempt['id']}/resolve", 403, status="succeeded", reason="Trust me.")
    resolved = world.resolve(attempt, "failed")
    assert (resolved["status"], resolved["basis"]) == ("failed", "person")


@pytest.mark.parametrize("observed", [None, {}, {"action": "refund"}, {"id": 7}, "yes"])
def test_a_workers_readback_counts_only_with_fields_to_compare(world, observed):
    reply = world.verify(world.open().sent("accepted"), True, by=world.agent, observed=observed)
    assert (reply["status"], reply["verifications"][0]["counted"]) == ("acknowledged", False)


def test_a_readback_with_other_fields_is_a_dispute(world):
    reply = world.verify(world.open().sent("accepted"), True, observed=SEEN | {"amount": "400.00"})
    assert (reply["status"], reply["verifications"][0]["different"]) == ("disputed", ["amount"])


def test_a_receipt_proves_success_only_where_the_destination_is_set_to_accept_it(world):
    world.destination(accepts=["receipt"])
    attempt = world.open().sent("accepted")
    assert (attempt["status"], attempt["basis"], len(attempt["verifications"])) == ("succeeded", "receipt", 1)


def test_late_evidence_against_a_failure_is_a_dispute_beside_the_newer_attempt(world):
    case = world.open()
    first = case.sent("not_sent")
    second = case.dispatch(proposal_of(case))
    assert case.report(first, "accepted")["status"] == "disputed"
    world.verify(second, True)
    assert case.outcome()["next"] == "reconcile"
    assert world.resolve(first, "succeeded")["possible_duplicate"]


def test_evidence_against_a_success_reopens_the_outcome_and_stops_what_depends_on_it(world):
    outcomes = [{"key": "a", "description": "A"}, {"key": "b", "description": "B", "after": ["a"]}]
    case = world.open(outcomes=outcomes)
    later = case.approved("b", action="email")
    assert case.dispatch(later, 409).blockers == {"dependency_pending"}
    attempt = case.sent("accepted", "a")
    world.verify(attempt, True)
    assert case.outcome("b")["next"] == "dispatch"
    case.report(attempt, "rejected")
    assert case.dispatch(later, 409).blockers == {"dependency_pending", "effect_disputed"}


def test_an_unsettled_write_blocks_its_slot_in_every_case_whatever_the_arguments(world):
    world.open().sent("no_response")
    other = world.open(workflow="other")
    assert other.dispatch(other.approved(subject=" ORDER-1", amount="1.00"), 409).blockers == {"effect_unknown"}
    world.open(environment="staging").sent()


@pytest.mark.parametrize("ending", ["succeeded", "abandoned"])
def test_the_same_effect_is_blocked_for_the_repeat_window_unless_it_is_meant(world, ending):
    world.resolve(world.open().sent("no_response"), ending)
    again = world.open()
    proposal = again.approved(amount="40")
    assert again.dispatch(proposal, 409).blockers == {"effect_done"}
    world.approve(proposal, allow_repeat=True)
    world.verify(again.dispatch(proposal), True)
    world.verify(world.open().sent(amount="41.00"), True)
    world.wait(days=7, seconds=1)
    world.open().sent()


def test_an_abandoned_attempt_is_never_a_success_and_is_not_sent_again(world):
    case = world.open()
    attempt = case.sent()
    assert world.resolve(attempt, "abandoned", 409).blockers == {"effect_in_flight"}
    case.report(attempt, "no_response")
    world.resolve(attempt, "abandoned")
    assert (case.outcome()["status"], case.outcome()["next"], Pin.objects.count()) == ("open", "stopped", 0)
    assert case.dispatch(proposal_of(case), 409).blockers == {"effect_done"}
    assert world.resolve(attempt, "failed", 409)["code"] == "already_settled"


def test_an_interrupted_read_gets_a_bounded_retry_that_a_person_can_extend(world):
    world.policy(actions={"lookup": {"kind": "read", "retries": 1}})
    case = world.open()
    proposal = case.propose(action="lookup", amount=None, currency=None)
    case.report(case.dispatch(proposal), "no_response")
    assert case.outcome()["next"] == "retry_read"
    case.dispatch(proposal)
    world.wait(seconds=61)
    assert case.dispatch(proposal, 409).blockers == {"retries_spent"}
    case.amend(retries=1)
    assert case.report(case.dispatch(proposal), "accepted")["status"] == "succeeded"


def test_a_disabled_destination_narrows_the_case(world):
    case = world.open()
    proposal = case.approved()
    world.destination(enabled=False)
    assert case.resume()["verdict"] == "narrow"
    assert case.dispatch(proposal, 409).blockers == {"destination_revoked"}


def test_a_report_without_an_echo_is_kept_and_reads_nothing(world):
    case = world.open()
    attempt, said = case.sent(), {"result": "accepted", "receipt": {"id": "re_1"}, "echo": False}
    path, reads = f"/attempts/{attempt['id']}", Read.objects.count()

    short = case.worker.post(f"{path}/report", 200, "one", **said)

    assert Read.objects.count() == reads
    whole = case.worker.get(path)
    assert dict(short) == {**whole, "receipt": None, "receipts": []}
    assert case.worker.post(f"{path}/report", 200, "one", **said)["receipt"] == whole["receipt"] == {"id": "re_1"}
    assert len(case.report(attempt, **said)["receipts"]) == 2


@pytest.mark.parametrize("echo", [True, False])
def test_a_credential_in_a_receipt_is_masked_and_reported(world, echo):
    case = world.open()
    receipt = {"echo": f"Bearer sk_live_{'a1' * 12}", "id": "re_1"}
    reply = case.report(case.sent(), "accepted", receipt=receipt, echo=echo)
    assert reply["receipt"] == {"echo": "Bearer [credential removed]", "id": "re_1"}
    assert reply["masked"] == ["receipt.echo"]
