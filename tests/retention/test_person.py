"""A request or a hold is for a person, who can have several identifiers."""

import pytest
from django.db import connection
from django.urls import reverse

from core import ledger
from retention.models import Hold, Mention, Subject
from retention.queries.subjects import any_erased
from tests.retention.test_desk import PAT, SAM, desk
from tests.retention.test_erasure import is_kept, read, status
from tests.retention.test_request_plans import forgetting, page_of
from tests.retention.test_subject_spellings import packaged, preview, warnings
from tests.support.counting import queries_for
from tests.support.pages import form_values

__all__ = ["desk", "forgetting"]

PHONE, ACCOUNT = "phone:+12025550143", "account:AC-90210"


def opened(world, kind, subject=PAT, *more):
    asked = world.privacy.post("/privacy-requests", kind=kind, subject=subject, subjects=more)
    world.privacy.post(f"/privacy-requests/{asked['id']}/verify-identity", method="Signed in.")
    return f"/privacy-requests/{asked['id']}"


def executed(world, kind, *identifiers):
    world.privacy.post(f"{(request := opened(world, kind, *identifiers))}/execute")
    return request


def suggested(world, request):
    return {each["subject"]: each for each in preview(world, request)["suggestions"]}


def note_about(world, *subjects):
    return world.open(subjects=subjects).record()


def test_one_package_has_the_records_of_every_identifier_and_flags_none_as_someone_elses(world):
    notes = [note_about(world, PAT), note_about(world, PHONE), note_about(world, PAT, PHONE)]
    others = note_about(world, SAM)
    request = opened(world, "access", PAT, "PAT@example.com", PHONE)
    assert world.privacy.get(request)["subjects"] == [PHONE]
    assert (preview(world, request)["shared_count"], suggested(world, request)) == (0, {})
    world.privacy.post(f"{request}/execute")
    assert packaged(world, request) & {each["id"] for each in (*notes, others)} == {each["id"] for each in notes}


def test_a_suggestion_links_nothing_until_it_is_confirmed(world):
    note_about(world, PAT, PHONE, SAM)
    by_phone, sams = note_about(world, PHONE), note_about(world, SAM)
    request = opened(world, "erasure")
    found = suggested(world, request)
    assert {name: each["records"] for name, each in found.items()} == {PHONE: 3, SAM: 3}
    assert preview(world, request)["records"] == 3

    world.privacy.post(f"{request}/decide", same_person=[found[PHONE]["id"]], other_people=[found[SAM]["id"]])

    assert (world.privacy.get(request)["subjects"], suggested(world, request)) == ([PHONE], {})
    world.privacy.post(f"{request}/execute")
    assert (status(world, request), is_kept(by_phone), is_kept(sams)) == ("done", False, True)


def test_an_undecided_suggestion_is_not_covered_and_not_waited_for(world):
    note_about(world, PAT, PHONE)
    by_phone = note_about(world, PHONE)
    assert (status(world, executed(world, "erasure")), is_kept(by_phone)) == ("done", True)


def test_what_is_written_in_their_records_is_suggested_except_a_card_and_their_own(world):
    world.open(subjects=[PAT]).record("Pat@Example.com asks to be rung on +1 202 555 0143, card 4111 1111 1111 1111.")
    world.open(subjects=[SAM]).record("Write to lee@example.com.")
    [(name, found)] = suggested(world, opened(world, "access")).items()
    assert (name, found["tagged"], found["together"], found["records"]) == (PHONE, False, 1, 0)


def test_a_digest_of_many_cases_suggests_none_of_their_people(world):
    world.open().record(kind="summary", parents=[note_about(world, PAT)["id"], note_about(world, SAM)["id"]])
    assert suggested(world, opened(world, "erasure")) == {}


def test_a_tag_that_nothing_spells_out_can_be_confirmed_and_undone(world):
    world.open().record(subjects=[PAT, ACCOUNT])
    by_account = world.open().record(subjects=[ACCOUNT])
    request = opened(world, "erasure")
    world.privacy.post(f"{request}/decide", same_person=[suggested(world, request)[None]["id"]])
    [linked] = (shown := preview(world, request))["similar"]
    assert (shown["records"], linked["same_person"]) == (2, True)

    world.privacy.post(f"{request}/decide", other_people=[linked["id"]])

    assert suggested(world, request) == {}
    world.privacy.post(f"{request}/execute")
    assert (status(world, request), is_kept(by_account)) == ("done", True)


def test_a_request_that_is_turned_to_somebody_else_forgets_the_tags_that_were_confirmed(world):
    world.open().record(subjects=[PAT, ACCOUNT])
    request = opened(world, "erasure")
    world.privacy.post(f"{request}/decide", same_person=[suggested(world, request)[None]["id"]])
    world.privacy.put(f"{request}/subjects", subject=SAM)
    assert preview(world, request)["records"] == 0


def test_a_request_still_covers_its_second_identifier_after_an_erasure_of_its_first(world):
    by_phone, request = note_about(world, PHONE, ACCOUNT), opened(world, "erasure", PAT, PHONE)
    assert status(world, executed(world, "erasure", PAT)) == "done"
    assert (warnings(world, request), suggested(world, request)) == (["identifiers_gone"], {})
    world.privacy.post(f"{request}/execute")
    assert (status(world, request), is_kept(by_phone)) == ("done", False)
    assert world.privacy.get(f"{request}/certificate")["mentions_left"] is None


def test_a_record_kept_as_another_persons_is_erased_once_that_person_is_the_requester(world):
    note = note_about(world, PAT, PHONE)
    request = opened(world, "erasure")
    world.privacy.post(f"{request}/decide", keep=[note["id"]])
    world.privacy.put(f"{request}/subjects", subject=PAT, subjects=[PHONE])
    world.privacy.post(f"{request}/execute")
    assert (status(world, request), is_kept(note)) == ("done", False)


def test_an_identifier_added_by_mistake_is_removed_and_a_new_first_one_needs_a_new_identity_check(world):
    sams = note_about(world, SAM)
    request = opened(world, "erasure", PAT, SAM)
    stale = preview(world, request)["digest"]
    assert world.privacy.put(f"{request}/subjects", subject=PAT)["verified_at"]
    assert world.privacy.post(f"{request}/execute", 409, preview=stale)["code"] == "stale_preview"
    assert not world.privacy.put(f"{request}/subjects", subject=PHONE)["verified_at"]
    world.privacy.post(f"{request}/verify-identity", method="Rang them.")
    world.privacy.post(f"{request}/execute")
    assert (status(world, request), is_kept(sams)) == ("done", True)
    assert world.privacy.put(f"{request}/subjects", 409, subject=SAM)["code"] == "not_open"


@pytest.mark.parametrize("more", [[" "], [f"account:{number}" for number in range(20)], PHONE])
def test_a_bad_list_of_identifiers_is_refused_by_name(world, more):
    assert "subjects" in str(world.privacy.post("/privacy-requests", 400, kind="access", subject=PAT, subjects=more))
    assert "subjects" in str(world.privacy.post("/holds", 400, reason="A claim.", subject=PAT, subjects=more))


def test_an_erasure_waits_for_an_access_request_under_any_of_their_identifiers(world):
    opened(world, "access", ACCOUNT, PHONE)
    erasure = opened(world, "erasure", PAT, PHONE)
    assert world.privacy.post(f"{erasure}/execute", 409).blockers == {"access_request_open"}


def test_a_hold_covers_each_identifier_and_an_erasure_warns_of_one_that_does_not(world):
    notes = [note_about(world, PAT, ACCOUNT), note_about(world, PHONE), note_about(world, ACCOUNT)]
    hold = world.privacy.post("/holds", reason="A claim.", subject=PAT, subjects=[PHONE])
    assert (hold["subjects"], [each["subject"] for each in hold["suggestions"]]) == ([PHONE], [ACCOUNT])
    request = opened(world, "erasure", PAT, PHONE, ACCOUNT)
    assert warnings(world, request) == ["partly_held"]
    world.privacy.post(f"{request}/execute")
    assert (status(world, request), [*map(is_kept, notes)]) == ("partial", [True, True, False])
    world.privacy.post(f"/holds/{hold['id']}/release", reason="Settled.")
    assert (status(world, request), any(map(is_kept, notes))) == ("done", False)


def test_the_hold_page_covers_only_the_suggestions_that_are_ticked(world, desk):
    note_about(world, PAT, PHONE, SAM)
    typed = {"subject": PAT, "reason": "A claim."}
    seen = desk.post(reverse("place-hold"), typed)
    assert {each.subject for each in seen.context["suggestions"]} == {PHONE, SAM} and not Hold.objects.exists()
    desk.post(reverse("place-hold"), typed | {"suggested": PHONE, "confirm": "yes"})
    assert world.privacy.get("/holds")["results"][0]["subjects"] == [PHONE]


def test_a_restore_repeats_the_erasure_of_every_identifier_and_remembers_those_that_the_backup_lacks(world, forgetting):
    notes, _ = [note_about(world, PAT), note_about(world, ACCOUNT)], world.privacy
    with forgetting():
        request = executed(world, "erasure", PAT, "email:new@example.com", PHONE, ACCOUNT)
    assert (status(world, request), any(map(is_kept, notes))) == ("done", False)
    assert all(any_erased([each]) for each in (PAT, "email:new@example.com", PHONE, ACCOUNT))
    assert len(set(Subject.objects.values_list("family"))) == 4


def test_a_restore_keeps_what_a_hold_on_their_second_identifier_covers(world, forgetting):
    note_about(world, PAT)
    mention, _ = world.open().record("Ring +12025550143."), world.privacy
    with forgetting():
        world.privacy.post("/holds", reason="A claim.", subject=ACCOUNT, subjects=[PHONE])
        world.privacy.post(f"{(request := opened(world, 'erasure', PHONE, PAT))}/execute", also=[mention["id"]])
    assert (status(world, request), is_kept(mention)) == ("partial", True)


def test_a_restore_repeats_the_lift_of_one_of_two_restrictions_that_overlap(world, forgetting):
    by_mail, by_phone = note_about(world, PAT), note_about(world, PHONE)
    both = executed(world, "restriction", PAT, PHONE)
    executed(world, "restriction", PHONE)
    with forgetting():
        world.privacy.post(f"{both}/lift", reason="Settled.")
        ledger.write_pending()
    assert read(world, by_mail)["content"] == "A note."
    world.privacy.get(f"/records/{by_phone['id']}", 410)


def test_mentions_of_every_identifier_are_listed_unasked_and_the_certificate_counts_those_left(world, desk):
    case = world.open()
    ticked, left = case.record("Rang +1.202.555.01.43 twice."), case.record("Account AC-90210 is overdrawn.")
    lookalike = case.record("From patricia@example.com.")
    world.run("discovery")
    request = opened(world, "erasure", PAT, PHONE, ACCOUNT)
    shown = preview(world, request)
    certain = {each["id"]: each["certain"] for each in shown["matches"]}
    assert certain == {ticked["id"]: True, left["id"]: True, lookalike["id"]: False}
    assert (shown["mentions"], shown["unscanned"]) == (2, 0)

    world.privacy.post(f"{request}/execute", also=[ticked["id"]])

    assert (status(world, request), is_kept(ticked), is_kept(left)) == ("done", False, True)
    certificate = world.privacy.get(f"{request}/certificate")
    assert (certificate["mentions_left"], certificate["unscanned"]) == (1, 0)
    assert "1 untagged record that mentions them was not erased." in certificate["summary"]
    assert "is overdrawn" in desk.get(page_of(request)).text
    world.privacy.post(f"/records/{left['id']}/redact", reason="Theirs.")
    world.run("propagation")
    assert world.privacy.get(f"{request}/certificate")["mentions_left"] == 0


def test_a_certificate_says_what_was_unscanned_and_counts_what_the_scan_then_finds_there(world):
    case = world.open()
    world.run("discovery")
    case.record("Rang +1.202.555.01.43 twice.")
    request = executed(world, "erasure", PHONE)
    assert status(world, request) == "done"
    certificate = world.privacy.get(f"{request}/certificate")
    assert (certificate["mentions_left"], certificate["unscanned"]) == (0, 1)
    assert certificate["limits"][0].startswith("1 other record had not been scanned")

    case.record("They are a customer again: +12025550143.")
    world.run("discovery")

    assert world.privacy.get(f"{request}/certificate")["mentions_left"] == 1


def test_a_mention_that_comes_after_the_preview_must_be_seen_and_one_in_a_kept_record_counts(world):
    case = world.open(subjects=[PAT, SAM])
    kept = case.record("Sam forwards mail to pat@example.com.", subjects=[SAM])
    request = opened(world, "erasure")
    world.privacy.post(f"{request}/decide", keep=[kept["id"]])
    seen = preview(world, request)
    assert [each["id"] for each in seen["matches"]] == [kept["id"]]
    world.open().record("pat@example.com wrote.")
    assert world.privacy.post(f"{request}/execute", 409, preview=seen["digest"])["code"] == "stale_preview"
    world.privacy.post(f"{request}/execute")
    assert status(world, request) == "done" and world.privacy.get(f"{request}/certificate")["mentions_left"] == 2


def test_one_tick_includes_every_certain_mention_and_no_lookalike(world, desk):
    case = world.open()
    records = [case.record(text) for text in ("pat@example.com", "To PAT@example.com.", "patricia@example.com")]
    path = page_of(request := opened(world, "erasure"), "execute-request")
    desk.post(path, form_values(desk.post(path, {"every_mention": "on"})))
    assert (status(world, request), [*map(is_kept, records)]) == ("done", [False, False, True])


@pytest.mark.parametrize("name", ["privacy-request", "decide-request", "request-identifiers"])
def test_a_page_takes_no_more_queries_for_more_suggestions_and_mentions(world, desk, name):
    def add(number):
        world.open(subjects=[PAT, f"account:{number}"]).record(f"Copy in friend{number}@example.com.")
        world.open().record("pat@example.com wrote.")

    add(0)
    path = page_of(opened(world, "erasure"), name)
    desk.get(path)
    before = queries_for(desk, path)
    for number in (1, 2, 3):
        add(number)
    desk.get(path)
    assert queries_for(desk, path) == before


def test_a_request_is_still_found_by_its_reference_once_a_wrong_identifier_is_removed_and_erased(world):
    wrong, right = "email:wrong@example.com", "email:right@example.com"
    opened = world.privacy.post("/privacy-requests", kind="access", subject=wrong, reference="T-41")
    world.privacy.put(f"/privacy-requests/{opened['id']}/subjects", subject=right)
    world.request("erasure", wrong)
    world.run("propagation")
    [found] = world.privacy.get("/privacy-requests?reference=t-41")["results"]
    assert (found["id"], found["subject"]) == (opened["id"], right)


def test_the_certificates_search_for_later_mentions_has_an_index(world):
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")
    assert "mention_families" in Mention.objects.filter(families__overlap=["a"]).explain()
