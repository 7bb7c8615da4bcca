"""Copies that an erasure must reach, holds that must not be slipped, and requests that must end."""

from retention.models import Record
from tests.retention.test_erasure import PAT, is_kept, read, status
from tests.retention.test_versions import chain, change

SOURCES = [{"uri": "crm://marker", "version": "marker-1"}]


def kinds_holding(text):
    return sorted(each.kind for each in Record.objects.exclude(body=None) if text.encode() in bytes(each.body))


def add_duty(world, trigger):
    rule = {"name": "Tax", "period": "P1Y", "trigger": trigger, "action": "erase", "reason": "The law."}
    world.privacy.post("/retention-classes", code="tax", legal_duty=True, **rule)


def test_a_proposals_basis_is_erased_with_the_checkpoint_that_it_came_from(world):
    note, case = world.open(subjects=[PAT]).record(), world.open()
    case.checkpoint(records=[note["id"]], sources=SOURCES)
    case.propose()
    assert kinds_holding("marker") == ["checkpoint", "proposal"]
    request = world.request("erasure", PAT)
    case.resume()
    case.checkpoint()
    again = case.approved()
    assert (status(world, request), kinds_holding("marker")) == ("done", [])
    case.resume()
    case.checkpoint()
    assert case.dispatch(again)["may_send"]


def test_a_correction_behind_its_basis_needs_a_refresh_and_a_new_approval(world):
    case = world.open()
    note = case.record()
    case.checkpoint(records=[note["id"]], sources=SOURCES)
    proposal = case.approved()
    change(world, "correct", note, content="Not so.")
    assert case.dispatch(proposal, 409).blockers == {"record_corrected"}
    case.resume()
    case.checkpoint()
    assert case.dispatch(proposal, 409).blockers == {"record_corrected"}
    assert case.dispatch(case.approved())["may_send"]


def test_a_proposal_found_to_be_about_a_restricted_subject_is_not_dispatched(world):
    case = world.open()
    proposal = case.approved()
    world.request("restriction", PAT, also=[proposal["record"]])
    case.checkpoint()
    assert case.dispatch(proposal, 409).blockers == {"record_erased"}


def test_a_lowered_revision_is_redacted_with_the_one_that_it_copies(world):
    proposal = world.open().propose(arguments={"note": "marker"})
    world.approve(proposal, amount="10.00")
    assert kinds_holding("marker") == ["proposal", "proposal"]
    change(world, "redact", {"id": proposal["record"]}, 200)
    world.run("propagation")
    assert kinds_holding("marker") == []


def test_a_request_that_ends_after_its_subjects_erasure_keeps_no_text(world):
    other = world.privacy.post("/privacy-requests", kind="access", subject=PAT)
    assert status(world, world.request("erasure", PAT, before_access=True)) == "done"
    world.privacy.post(f"/privacy-requests/{other['id']}/reject", reason="The marker was erased first.")
    world.run("propagation")
    assert kinds_holding("marker") == []


def test_an_event_after_an_erasure_starts_the_duty_that_delays_it(world):
    add_duty(world, "event")
    invoice = world.open(subjects=[PAT]).record(retention_class="tax")
    request = world.request("erasure", PAT)
    assert status(world, request) == "partial"
    world.privacy.post("/retention-events", retention_class="tax", subject=PAT)
    world.wait(days=367)
    assert (status(world, request), is_kept(invoice)) == ("done", False)


def test_a_duty_starts_and_ends_for_a_record_that_had_already_expired(world):
    add_duty(world, "case_closed")
    case = world.open(subjects=[PAT])
    scratch = case.record(lifetime="working", retention_class="tax", lease=case.lease)
    world.wait(days=1)
    world.agent.post(f"{case.path}/close", disposition="Done.")
    read(world, scratch, 410)
    request = world.request("erasure", PAT)
    assert status(world, request) == "partial"
    world.wait(days=367)
    assert (status(world, request), is_kept(scratch)) == ("done", False)


def test_a_record_cannot_be_moved_out_of_a_held_class(world):
    note = world.open().record()
    hold = world.privacy.post("/holds", reason="A claim.", retention_class="workflow")
    assert change(world, "promote", note, 409, retention_class="company")["code"] == "held"
    world.privacy.post(f"/holds/{hold['id']}/release", reason="Settled.")
    change(world, "promote", note, 200, retention_class="company")


def test_replacing_a_stale_summary_does_not_make_the_old_one_a_sound_parent(world):
    cases, (note, summary) = chain(world, 2)
    change(world, "correct", note, content="Lives in York.")
    change(world, "supersede", summary, content="In York.")
    assert cases[1].record(kind="summary", parents=[summary["id"]])["status"] == "stale"
