import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from cases.actions.dispatch import dispatch
from cases.actions.evidence import verify
from cases.actions.reopening import reopen
from cases.models import Attempt, Case, Proposal
from core import journal
from core.errors import Blocked, Conflict
from retention.actions.subjects import subject_keys
from retention.models import Pin, Record, Subject
from tests.casekeep.integrations.transcripts.samples import lines, messages, runs
from tests.casekeep.integrations.transcripts.test_digest import SECRET
from tests.support.pages import person

pytestmark = pytest.mark.django_db


def run_command(path, *options, workflow="support"):
    out, err = io.StringIO(), io.StringIO()
    call_command("import_transcripts", str(path), "--workflow", workflow, *options, stdout=out, stderr=err)
    return out.getvalue(), err.getvalue()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "runs.jsonl"


@pytest.fixture
def imported(file):
    def import_text(text, *options, **named):
        file.write_text(text)
        return json.loads(run_command(file, "--json", *options, **named)[0])

    return import_text


def attempts():
    ordered = Attempt.objects.order_by("outcome__position", "number")
    return list(ordered.values_list("outcome__key", "status", "basis", "possible_duplicate"))


def stored():
    return b" ".join(map(bytes, Record.objects.values_list("body", flat=True))).decode()


def test_a_run_becomes_a_case_with_an_attempt_for_each_write(imported):
    report = imported(lines(runs(1)))
    assert (report["cases"], report["reads"], report["possible_duplicates"]) == (1, 1, 1)
    assert report["writes"] == {"acknowledged": 1, "failed": 1, "unknown": 1}
    assert attempts() == [
        ("refund_order", "unknown", "", False),
        ("refund_order.2", "acknowledged", "", True),
        ("close_ticket", "failed", "", False),
    ]
    assert list(journal.faults()) == []


def test_trusted_receipts_are_successes_with_their_basis(imported):
    assert imported(lines(runs(1)), "--trust-receipts")["writes"] == {"succeeded": 1, "failed": 1, "unknown": 1}
    attempt = Attempt.objects.get(status="succeeded")
    assert (attempt.basis, attempt.verifications.get().basis, attempt.outcome.status) == ("receipt", "receipt", "done")


def test_tries_after_a_rejection_belong_to_one_outcome(imported):
    steps = [("book", {"trip_id": "t", "seat": seat}, result) for seat, result in [(1, "Error: taken"), (2, "ok")]]
    imported(lines([messages(steps=steps)]))
    assert [row[:2] for row in attempts()] == [("book", "failed"), ("book", "acknowledged")]


def test_a_second_import_makes_only_what_is_new(imported):
    imported(lines(runs(2)))
    again = imported(json.dumps({"export": runs(3)[::-1]}))
    assert (again["cases"], again["skipped"], Case.objects.count()) == (1, 2, 3)
    assert imported(lines(runs(1)), workflow="another")["cases"] == 1


def test_history_takes_no_slot_pins_nothing_and_awaits_no_approval(imported):
    imported(lines(runs(2)))
    assert set(Attempt.objects.values_list("imported", "slot", "identity")) == {(True, "", "")}
    assert not Pin.objects.exists()
    assert set(Case.objects.values_list("status", flat=True)) == {"closed"}


def test_retention_periods_that_wait_for_closing_start_at_the_import(imported):
    imported(lines(runs(1)))
    waiting = Record.objects.filter(retention_class__trigger="case_closed")
    assert waiting.exists()
    assert not waiting.filter(due_at=None).exists()


def test_nothing_imported_can_be_dispatched_or_reopened(imported):
    imported(lines(runs(1)))
    reviewer = person("reviewer", "reviewer")
    for proposal in Proposal.objects.all():
        refusal = dispatch(proposal_id=proposal.pk, lease="any", by=reviewer)
        assert isinstance(refusal, Blocked)
        assert "case_closed" in {blocker.code for blocker in refusal.blockers}
    with pytest.raises(Conflict, match="imported history"):
        reopen(case_id=Case.objects.get().pk, reason="To send it again.", by=reviewer)


@pytest.mark.parametrize(("found", "status"), [(True, "succeeded"), (False, "failed")])
def test_a_reviewer_can_reconcile_an_imported_unknown(imported, found, status):
    imported(lines(runs(1)))
    unknown, reviewer = Attempt.objects.get(status="unknown"), person("reviewer", "reviewer")
    assert verify(attempt_id=unknown.pk, found=found, evidence="Looked in the ledger.", by=reviewer).status == status


def test_the_transcript_and_its_credentials_are_not_stored(imported):
    steps = [("get_chart", {}, "a private diagnosis"), ("rotate", {"key_id": SECRET, SECRET: 1}, SECRET)]
    run = [{"role": "system", "content": "house rules"}, *messages(request=f"Rotate {SECRET}", steps=steps)]
    report = imported(lines([{"id": SECRET, "session_id": SECRET, "email": SECRET, "messages": run}]))
    assert report["masked"]
    assert report["warnings"][0]["position"] == "the whole file"
    assert not any(text in stored() for text in (SECRET, "diagnosis", "house rules"))


def test_awkward_text_is_imported(imported):
    steps = [("a/b\0", {"order_id": "a\0b", "n": float("nan"), "\0": "\ud83d"}, "a\0b"), ("..", {}, "ok")]
    assert imported(json.dumps(messages(request="a\0b \ud83d", steps=steps)))["writes"] == {"acknowledged": 2}


def test_a_run_about_a_restricted_person_is_left_out_and_the_rest_are_kept(imported):
    Subject.objects.create(key=subject_keys("customer_id:c-9")[0], restricted_at=timezone.now())
    report = imported(lines([messages(), messages(steps=[])]))
    assert (report["cases"], Case.objects.count()) == (1, 1)
    assert "restricted" in report["problems"][0]["message"]


def test_progress_and_problems_go_to_standard_error(file):
    file.write_text(lines(runs(1)) + "{oops\n")
    out, err = run_command(file)
    assert out.startswith("Imported 1 case into support.\nReads: 1\nWrites: 3 (1 acknowledged, 1 failed, 1 unknown)")
    assert "1 run done" in err
    assert "Not imported, line 2: This is not valid JSON" in err


@pytest.mark.parametrize(("text", "why"), [(None, "Cannot read"), ("", "holds no runs"), ("a,b\n", "not valid JSON")])
def test_a_file_with_nothing_to_import_is_one_clear_failure(file, text, why):
    if text is not None:
        file.write_text(text)
    with pytest.raises(CommandError, match=why):
        run_command(file)


@pytest.mark.parametrize(
    ("name", "cases", "reads", "accepted", "rejected"),
    [
        pytest.param("tau-bench-airline.json", 200, 866, 225, 73, marks=pytest.mark.long),
        ("tau2-bench-retail.json", 40, 236, 56, 7),
    ],
)
def test_public_benchmarks_import_with_their_known_counts(corpus, name, cases, reads, accepted, rejected):
    report = json.loads(run_command(corpus / name, "--json")[0])
    assert (report["cases"], report["reads"], report["problems"]) == (cases, reads, [])
    assert report["writes"] == {"acknowledged": accepted, "failed": rejected}
    assert Attempt.objects.filter(status="failed").count() == rejected
    assert json.loads(run_command(corpus / name, "--json")[0])["skipped"] == cases


def test_importing_again_does_not_bring_back_someone_erased(imported, world):
    text = json.dumps({"messages": messages()})
    imported(text)
    world.request("erasure", "customer_id:c-9")
    world.run("propagation")
    again = imported(text)
    assert (again["cases"], again["erased"], Case.objects.count()) == (0, 1, 1)
    assert "was erased" in again["problems"][0]["message"]


def test_the_command_says_which_encoding_it_used_and_takes_another(file):
    file.write_bytes(lines(runs(1)).encode())
    assert "as utf-8" in run_command(file)[1]
    assert "as latin-1" in run_command(file, "--encoding", "latin-1")[1]
    assert "cafÃ©" in stored()
    with pytest.raises(CommandError, match="'turkish' is not an encoding"):
        run_command(file, "--encoding", "turkish")
