"""A request does what its preview showed, touches nobody else's data unseen, and tells the truth afterwards."""

from contextlib import contextmanager

import pytest
from django.db import transaction
from django.urls import reverse

from core import ledger
from core.db import clock
from retention.actions import ledger_replay
from retention.actions.arrivals import Arrival, admit_folder
from retention.models import Folder, PrivacyRequest, Record
from tests.retention.test_desk import PAT, SAM, desk
from tests.retention.test_erasure import is_kept, read, status
from tests.retention.test_subject_spellings import FIRST, SECOND, opened, packaged, preview, similar, warnings
from tests.retention.test_versions import change
from tests.support.pages import form_values

__all__ = ["desk"]


def page_of(request, name="privacy-request"):
    return reverse(name, args=[request.rpartition("/")[2]])


@pytest.fixture
def joint(world):
    """A case of two people: a note about one of them alone, its summary, and a summary of the whole case."""
    case = world.open(subjects=[PAT, SAM])
    note = case.record("Sam's own words.", subjects=[SAM])
    return note, case.record(kind="summary", parents=[note["id"]]), case.record(kind="summary")


@pytest.fixture
def forgetting(settings, tmp_path):
    """Undo what is done within it, as a restore would, and then replay the ledger."""
    settings.ERASURE_LEDGER = tmp_path / "ledger"

    @contextmanager
    def forget():
        backup_at = clock.now()
        with transaction.atomic():
            yield
            transaction.set_rollback(True)
        ledger_replay.replay(list(ledger.in_file(ledger.path()).values()), backup_at=backup_at)

    return forget


@pytest.mark.parametrize("decision", ["keep", "erase"])
def test_an_erasure_waits_for_a_decision_on_a_note_about_the_cases_other_subject(world, joint, decision):
    note, summary, of_both = joint
    request = world.request("erasure", PAT)
    assert (status(world, request), is_kept(of_both)) == ("partial", False)
    assert (read(world, note)["content"], is_kept(summary)) == ("Sam's own words.", True)
    assert preview(world, request)["undecided_records"] == [note["id"]]

    world.privacy.post(f"{request}/decide", **{decision: [note["id"]]})

    assert status(world, request) == "done"
    assert is_kept(note) is is_kept(summary) is (decision == "keep")
    certificate = world.privacy.get(f"{request}/certificate")
    assert (certificate["left_out"], certificate["records"]) == ((1, 3) if decision == "keep" else (0, 5))
    assert certificate["records"] == sum(certificate["destroyed"].values())
    assert (status(world, world.request("erasure", SAM)), is_kept(note)) == ("done", False)


def test_untagged_notes_in_a_shared_case_are_about_both_people_and_are_gone_when_an_erasure_is_done(world):
    case = world.open(subjects=[SAM])
    before = case.record()
    world.agent.post(f"{case.path}/subjects", subjects=[PAT])
    after = case.record()
    request = opened(world, "erasure", PAT)
    shown = preview(world, request)
    assert {before["id"], after["id"]} <= set(shown["shared"]) and shown["undecided_records"] == []

    world.privacy.post(f"{request}/execute")

    assert (status(world, request), is_kept(before), is_kept(after)) == ("done", False, False)
    assert world.privacy.get(request)["destroyed"] == shown["to_erase"]


def test_a_note_that_arrives_tagged_with_the_other_subject_alone_still_waits_for_a_decision(world):
    world.open()
    fields = {"kind": "note", "lifetime": "workflow", "retention_class_id": "workflow", "created_at": clock.now()}
    note = Record(body=b'"Sam\'s own words."', key=bytes(32), **fields)
    arrival = Arrival(note, subjects=[PAT, SAM], parents=[], lookups=[], named=[SAM])
    with transaction.atomic():
        admit_folder(Folder(scope_id="refunds"), [arrival], subjects=[PAT, SAM], sealed=False, now=clock.now())
    request = world.request("erasure", PAT)
    assert (status(world, request), preview(world, request)["undecided_records"]) == ("partial", [str(note.pk)])


def test_staff_can_keep_any_shared_record_but_the_task_and_what_was_made_from_the_erased(world):
    case = world.open(subjects=[PAT, SAM])
    plain, hers = case.record(), case.record(subjects=[PAT])
    made = case.record(kind="summary", parents=[hers["id"]])
    request = opened(world, "erasure", PAT)
    for id in (str(Record.objects.get(kind="task").pk), hers["id"], made["id"]):
        assert "keep" in world.privacy.post(f"{request}/decide", 400, keep=[id])["errors"]
    world.privacy.post(f"{request}/decide", keep=[plain["id"]])
    expected = preview(world, request)["to_erase"]
    world.privacy.post(f"{request}/execute")
    assert (status(world, request), is_kept(plain), world.privacy.get(request)["destroyed"]) == ("done", True, expected)


def test_the_page_shows_the_other_persons_note_and_takes_each_decision(world, desk, joint):
    note, _, _ = joint
    world.open(subjects=["user:pat@example.com"]).record("Perhaps Pat's.")
    request = opened(world, "erasure", PAT)
    assert page_of(request, "decide-request") in desk.get(page_of(request)).text
    shown = desk.get(page_of(request, "decide-request"))
    assert "own words." in shown.text and "Perhaps Pat" in shown.text and " checked" not in shown.text
    [namesake] = similar(world, request)
    assert "Perhaps Pat" in desk.get(page_of(request, "decide-request"), {"similar": namesake}).text
    desk.post(page_of(request, "decide-request"), form_values(shown) | {note["id"]: "keep", namesake: "other_people"})
    desk.post(page_of(request, "execute-request"), form_values(desk.get(page_of(request, "execute-request"))))
    assert (status(world, request), is_kept(note)) == ("done", True)


def test_a_preview_binds_the_execution_that_names_it(world):
    case, mention = world.open(subjects=[PAT]), world.open().record("pat@example.com")
    request = opened(world, "erasure", PAT)
    seen = preview(world, request)["digest"]
    case.record()
    assert world.privacy.post(f"{request}/execute", 409, preview=seen)["code"] == "stale_preview"
    seen = world.privacy.get(f"{request}/preview?also={mention['id']}")
    world.privacy.post(f"{request}/execute", preview=seen["digest"], also=[mention["id"]])
    assert (status(world, request), world.privacy.get(request)["destroyed"]) == ("done", seen["to_erase"])


def test_an_erasure_that_has_come_to_reach_another_persons_case_must_be_previewed_again(world, desk):
    world.open(subjects=[PAT])
    sams = world.open(subjects=[SAM])
    request = opened(world, "erasure", PAT)
    preview(world, request)
    shown = desk.get(page_of(request, "execute-request"))
    world.agent.post(f"{sams.path}/subjects", subjects=[PAT])
    assert world.privacy.post(f"{request}/execute", 409).blockers == {"records_unchecked"}
    assert "nothing was done" in desk.post(page_of(request, "execute-request"), form_values(shown)).text
    assert world.privacy.get(request)["status"] == "open"


def test_a_package_is_not_released_with_records_that_came_after_its_check(world, desk):
    case = world.open(subjects=[PAT])
    request = opened(world, "access", PAT)
    desk.get(page_of(request, "request-records"))
    late = case.record("About Sam.", subjects=[SAM])
    assert world.privacy.post(f"{request}/execute", 409).blockers == {"records_unchecked"}
    assert "Check it again first" in desk.post(page_of(request, "execute-request"), {"confirm": "yes"}).text
    assert desk.get(page_of(request, "request-records")).text.count("New since the last check") == 1
    world.privacy.post(f"{request}/execute")
    assert late["id"] in packaged(world, request)


def test_nothing_joins_a_released_package(world):
    world.open(subjects=[PAT])
    sams = world.open(subjects=[SAM])
    request = world.request("access", PAT)
    released = packaged(world, request)
    world.agent.post(f"{sams.path}/subjects", subjects=[PAT])
    assert packaged(world, request) == released


def test_what_staff_could_not_read_does_not_appear_in_a_package_later(world):
    world.open(subjects=[PAT]).record("marker", subjects=[SAM])
    restriction = world.request("restriction", SAM)
    request = world.request("access", PAT)
    world.privacy.post(f"{restriction}/lift", reason="Settled.")
    assert "marker" not in str(world.privacy.get(f"{request}/package"))


def test_leaving_out_follows_versions_and_summaries(world):
    case = world.open(subjects=[PAT])
    note = case.record("marker")
    case.record("marker", kind="summary", parents=[note["id"]])
    request = opened(world, "access", PAT)
    world.privacy.post(f"{request}/leave-out", records=[note["id"]])
    change(world, "correct", note, content="marker again")
    world.privacy.post(f"{request}/execute")
    package, certificate = (world.privacy.get(f"{request}/{part}") for part in ("package", "certificate"))
    assert "marker" not in str(package)
    assert (certificate["records"], certificate["left_out"]) == (len(package["records"]), package["left_out"]) == (2, 4)


def test_a_ticked_mention_is_shown_first_joins_the_package_alone_and_is_not_tagged(world, desk):
    sams = world.open(subjects=[SAM])
    mention = sams.record("Ask pat@example.com about it.")
    sams.record(kind="summary", parents=[mention["id"]])
    request = opened(world, "access", PAT)
    shown = desk.post(page_of(request, "execute-request"), {"also": mention["id"]})
    assert "about it." in shown.text and "Has another identifier too" in shown.text
    desk.post(page_of(request, "execute-request"), form_values(shown))
    assert packaged(world, request) == {mention["id"]}
    assert (status(world, world.request("erasure", PAT)), is_kept(mention)) == ("done", True)


def test_an_erasure_waits_for_an_open_access_request_unless_told_to_go_first(world, desk):
    world.open(subjects=[PAT])
    access, erasure = opened(world, "access", "pat@example.com"), opened(world, "erasure", PAT)
    assert warnings(world, erasure) == ["access_request_open"]
    assert world.privacy.post(f"{erasure}/execute", 409).blockers == {"access_request_open"}
    world.privacy.post(f"{access}/execute")
    assert warnings(world, erasure) == ["package_released"]
    refused = desk.post(page_of(erasure, "execute-request"), {"confirm": "yes"}).text
    assert page_of(access) in refused and "Answer their access request first" in refused
    desk.post(page_of(erasure, "execute-request"), {"confirm": "yes", "before_access": "on"})
    assert status(world, erasure) == "done"


def test_the_clock_runs_from_the_local_day_of_receipt(world, desk):
    received = "2026-02-28T20:00:00-05:00"
    world.wait(
        seconds=(PrivacyRequest._meta.get_field("due_at").to_python(received) - clock.now()).total_seconds() + 60
    )
    request = world.privacy.post("/privacy-requests", kind="access", subject=PAT, received_at=received)
    assert request["due_at"] == "2026-03-28T20:00:00-05:00"
    extended = world.privacy.post(f"/privacy-requests/{request['id']}/extend", reason="Many records.")
    assert extended["due_at"] == "2026-05-28T20:00:00-05:00"

    desk.force_login(world.privacy.actor)
    desk.cookies["timezone"] = "America/New_York"
    typed = {"kind": "access", "subject": SAM, "regime": "gdpr", "received_at": "2026-02-28T19:30"}
    assert "28 Mar 2026, 19:30 EDT" in desk.post(reverse("new-privacy-request"), typed, follow=True).text


def test_a_certificate_counts_their_records_whichever_request_destroyed_them(world):
    world.open(subjects=[PAT]).record()
    world.request("access", PAT)
    requests = [world.request("erasure", PAT) for _ in range(2)]
    for request in requests:
        assert status(world, request) == "done"
        certificate = world.privacy.get(f"{request}/certificate")
        assert (certificate["records"], certificate["destroyed"]) == (3, {"note": 1, "outcome": 1, "task": 1})


def test_an_erasure_ends_a_restriction_and_its_page_says_so(world, desk):
    world.open(subjects=[PAT])
    earlier = world.request("restriction", PAT)
    assert status(world, world.request("erasure", PAT)) == "done"
    text = desk.get(page_of(earlier)).text
    assert "ended when an erasure" in text and "records are kept" not in text and "Lift the restriction" not in text
    assert not desk.get(reverse("privacy-requests"), {"tab": "restricted"}).context["rows"]
    note = world.open(subjects=[PAT]).record()
    world.privacy.post(f"{world.request('restriction', PAT)}/lift", reason="Settled.")
    read(world, note)


def test_an_erasure_that_only_its_own_papers_delay_names_the_hold(world):
    world.open().record(subjects=[PAT])
    hold = world.privacy.post("/holds", reason="A claim.", retention_class="evidence")
    request = opened(world, "erasure", PAT)
    assert preview(world, request)["holds"] == [hold["id"]]
    world.privacy.post(f"{request}/execute")
    assert status(world, request) == "partial"
    for view in (world.privacy.get(request), world.privacy.get(f"{request}/certificate")):
        [kept] = view["kept"]
        assert (view["holds"], kept["obstacle"], kept["records"], kept["papers"]) == ([hold["id"]], "hold", 0, 2)
    world.privacy.post(f"/holds/{hold['id']}/release", reason="Settled.")
    assert status(world, request) == "done"


def test_an_erasure_takes_the_earlier_version_of_a_record_that_names_them_only_later(world):
    first, source = world.open().record(), world.open(subjects=[PAT]).record()
    change(world, "supersede", first, content="Now about Pat.", parents=[source["id"]])
    assert (status(world, world.request("erasure", PAT)), is_kept(first)) == ("done", False)


def test_a_restore_erases_what_an_earlier_request_had_tagged(world, forgetting):
    mention = world.open().record("pat@example.com")
    assert world.privacy
    with forgetting():
        restriction = world.request("restriction", PAT, also=[mention["id"]])
        world.privacy.post(f"{restriction}/lift", reason="Settled.")
        request = world.request("erasure", PAT)
    assert (status(world, request), is_kept(mention)) == ("done", False)


def test_a_restore_keeps_what_staff_kept_and_erases_whom_they_added(world, forgetting):
    note = world.open(subjects=[FIRST, SAM]).record(subjects=[SAM])
    namesake = world.open(subjects=[SECOND]).record()
    assert world.privacy
    with forgetting():
        request = world.request("erasure", FIRST)
        world.privacy.post(f"{request}/decide", keep=[note["id"]], same_person=similar(world, request))
    assert (status(world, request), is_kept(namesake), read(world, note)["status"]) == ("done", False, "current")


def test_a_restore_does_not_finish_a_request_that_was_waiting_for_a_decision(world, forgetting, joint):
    assert world.privacy
    with forgetting():
        request = world.request("erasure", PAT)
    assert (status(world, request), preview(world, request)["undecided_records"]) == ("partial", [joint[0]["id"]])
