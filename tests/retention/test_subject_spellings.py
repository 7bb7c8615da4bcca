"""A data subject is matched by its kind."""

import pytest

from core import keys
from retention.models import Record, Subject
from retention.queries.subjects import any_erased, parse
from retention.rules import spellings
from tests.retention.test_erasure import is_kept, read, status

FIRST, SECOND = "crm:003Qx0aBcDe", "crm:003Qx0AbCdE"
PHONE = "phone:+12025550143"


def opened(world, kind, subject):
    path = f"/privacy-requests/{world.privacy.post('/privacy-requests', kind=kind, subject=subject)['id']}"
    world.privacy.post(f"{path}/verify-identity", method="Signed in.")
    return path


def preview(world, request):
    return world.privacy.get(f"{request}/preview")


def warnings(world, request):
    return [each["code"] for each in preview(world, request)["warnings"]]


def similar(world, request):
    return [each["id"] for each in preview(world, request)["similar"]]


def packaged(world, request):
    return {record["id"] for record in world.privacy.get(f"{request}/package")["records"]}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("email:one@example.com", "One@Example.COM"),
        ("mailto:one@example.com?subject=Hello", "work_email: One Person <one@exam\u200bple.com>"),
        ("email:one@bücher.example", "one@xn--bcher-kva.example"),
        ("email:one@corp.local", "ONE@corp.local"),
        (PHONE, "phone:+1 (202) 555\u20110143"),
        (PHONE, "001 202 555 0143"),
        (PHONE, "tel:202.555.0143"),
        ("mobile:+44 (0)7700 900123", "+447700900123"),
        ("crm:42", " crm : 42 "),
    ],
)
def test_these_are_one_person(settings, one, other):
    settings.PHONE_REGION = "US"
    assert parse(one).exact == parse(other).exact


@pytest.mark.parametrize(
    ("one", "other", "need_a_decision"),
    [
        (FIRST, SECOND, True),
        ("crm:ab", "crm:a\u200bb", True),
        ("user:one@example.com", "one@example.com", True),
        (PHONE, f"{PHONE} x12", True),
        ("one+a@example.com", "one@example.com", False),
        ("email:one@faß.example", "email:one@fass.example", False),
        ("account:2025550143", PHONE, False),
        ("hotel:12025550143", PHONE, False),
        ("1-23", "12-3", False),
    ],
)
def test_these_are_not(settings, one, other, need_a_decision):
    settings.PHONE_REGION = "US"
    assert parse(one).exact != parse(other).exact
    assert (parse(one).family == parse(other).family) is need_a_decision


@pytest.mark.parametrize(
    ("subject", "its", "anothers"),
    [
        ("one@example.com", "連絡先はONE@example.comです", "someone@example.com, one@example.com.au"),
        (PHONE, "Call (202) 555-0143.", "+44 202 555 0143 or +120255501439"),
        (FIRST, "/contacts/003Qx0aBcDe", "003Qx0AbCdE 003Qx0aBcDeF"),
        ("customer:42", {"customer_id": 42}, {"amount": 42, "note": "customer:421"}),
    ],
)
def test_a_mention_is_of_the_whole_identifier(subject, its, anothers):
    assert [spellings.is_mentioned(parse(subject), content) for content in (its, anothers)] == [True, False]


@pytest.mark.parametrize(
    ("tagged", "asked"), [("email:one@example.com", "one@example.com"), ("phone:+1 (202) 555-0143", PHONE)]
)
def test_an_address_or_a_number_is_erased_under_another_spelling(world, tagged, asked):
    notes = [world.open(subjects=[tagged]).record(), world.open().record(subjects=[tagged])]
    assert status(world, world.request("erasure", asked)) == "done"
    assert not any(map(is_kept, notes)) and any_erased([tagged])


def test_a_request_that_matches_nothing_says_so_before_and_after(world):
    world.privacy.post("/holds", reason="A claim.", subject="crm:other")
    opened(world, "rectification", "crm:nobody")
    request = opened(world, "erasure", "crm:nobody")
    assert (preview(world, request)["matched"], warnings(world, request)) == (False, ["no_match"])
    world.privacy.post(f"{request}/execute")
    assert status(world, request) == "done"
    certificate = world.privacy.get(f"{request}/certificate")
    assert (certificate["matched"], certificate["records"], certificate["destroyed"]) == (False, 0, {})
    assert certificate["summary"] == "No record matched this subject, so nothing was erased."


def test_a_number_with_no_country_is_put_before_staff_until_a_region_is_set(world, settings):
    note = world.open(subjects=["phone:(202) 555-0143"]).record()
    request = opened(world, "erasure", PHONE)
    assert warnings(world, request) == ["no_match", "similar_subjects"]
    settings.PHONE_REGION = "US"
    assert warnings(world, request) == []
    world.privacy.post(f"{request}/execute")
    assert (status(world, request), is_kept(note)) == ("done", False)


def test_a_request_for_a_national_number_does_not_pass_over_its_international_form(world):
    note = world.open(subjects=["phone:+44 20 7946 0958"]).record()
    request = world.request("erasure", "phone:020 7946 0958")
    assert (status(world, request), is_kept(note)) == ("partial", True)


@pytest.mark.parametrize("decision", ["same_person", "other_people"])
def test_an_erasure_leaves_a_namesake_and_is_not_done_until_staff_decide(world, decision):
    first, second = (world.open(subjects=[subject]).record() for subject in (FIRST, SECOND))
    request = world.request("erasure", FIRST)
    assert (status(world, request), is_kept(first)) == ("partial", False)
    read(world, second)
    [namesake] = preview(world, request)["similar"]
    assert (namesake["subject"], namesake["records"], world.privacy.get(request)["undecided"]) == (SECOND, 3, 1)

    world.privacy.post(f"{request}/decide", **{decision: [namesake["id"]]})

    one_person = decision == "same_person"
    assert (status(world, request), is_kept(second), any_erased([SECOND])) == ("done", not one_person, one_person)
    certificate = world.privacy.get(f"{request}/certificate")
    assert certificate["records"] == sum(certificate["destroyed"].values()) == (6 if one_person else 3)


def test_a_package_leaves_a_namesake_out_and_is_checked_again_if_they_are_one_person(world):
    first, second = (world.open(subjects=[subject]).record() for subject in (FIRST, SECOND))
    request = world.request("access", FIRST)
    assert (status(world, request), packaged(world, request) & {first["id"], second["id"]}) == (
        "partial",
        {first["id"]},
    )
    assert world.privacy.post(f"{request}/decide", same_person=similar(world, request))["status"] == "open"
    assert world.privacy.post(f"{request}/execute", 409).blockers == {"records_unchecked"}
    assert second["id"] in preview(world, request)["unchecked"]
    assert world.privacy.post(f"{request}/execute")["status"] == "done"
    assert second["id"] in packaged(world, request)


def test_a_late_decision_does_not_erase_a_namesake_whose_access_request_is_open(world):
    world.open(subjects=[SECOND])
    request = world.request("erasure", FIRST)
    opened(world, "access", SECOND)
    refused = world.privacy.post(f"{request}/decide", 409, same_person=similar(world, request))
    assert (refused["code"], any_erased([SECOND])) == ("access_request_open", False)


def test_an_older_tag_whose_spelling_is_lost_matches_in_any_letter_case_with_a_warning(world):
    note = world.open().record()
    older = Subject.objects.create(key=keys.pseudonym("subject", FIRST.lower()))
    Record.objects.filter(pk=note["id"]).update(subjects=[older.pk])
    request = opened(world, "erasure", FIRST)
    assert warnings(world, request) == ["spelling_unknown"]
    world.privacy.post(f"{request}/execute")
    assert (status(world, request), is_kept(note)) == ("done", False)


def test_a_decision_names_what_the_preview_offered(world):
    note = world.open(subjects=[SECOND]).record()
    request = opened(world, "erasure", FIRST)
    ids = similar(world, request)
    world.privacy.post(f"{request}/decide", 400)
    world.privacy.post(f"{request}/decide", 400, same_person=ids, other_people=ids)
    assert "same_person" in world.privacy.post(f"{request}/decide", 400, same_person=[note["id"]])["errors"]
    assert "keep" in world.privacy.post(f"{request}/decide", 400, keep=[note["id"]])["errors"]


def test_a_hold_covers_every_letter_case_even_one_first_seen_later(world):
    world.privacy.post("/holds", reason="A claim.", subject=FIRST)
    note = world.open(subjects=[SECOND]).record()
    assert (status(world, world.request("erasure", SECOND)), is_kept(note)) == ("partial", True)


def test_a_restriction_covers_every_letter_case_until_the_last_one_is_lifted(world):
    note = world.open(subjects=[SECOND]).record()
    first, second = (world.request("restriction", subject) for subject in (FIRST, SECOND))
    assert status(world, first) == "done"
    world.agent.post("/cases", 410, workflow="refunds", objective="More.", subjects=[FIRST.upper()])
    world.privacy.post(f"{second}/lift", reason="Settled.")
    read(world, note, 410)
    world.privacy.post(f"{first}/lift", reason="Settled.")
    read(world, note)


def test_a_hold_placed_under_a_retired_key_covers_a_spelling_first_seen_under_the_new_one(world, settings):
    world.privacy.post("/holds", reason="A claim.", subject=FIRST)
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "another made-up key", [settings.SECRET_KEY]
    note = world.open(subjects=[SECOND]).record()
    assert (status(world, world.request("erasure", SECOND)), is_kept(note)) == ("partial", True)


def test_the_preview_finds_an_untagged_number_written_another_way_even_in_a_restricted_record(world):
    mention = world.open(subjects=["crm:1"]).record("Her brother is on (202) 555-0143.")
    world.request("restriction", "crm:1")
    assert [each["id"] for each in preview(world, opened(world, "erasure", PHONE))["matches"]] == [mention["id"]]
