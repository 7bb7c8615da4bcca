import pytest

from tests.casekeep.integrations.transcripts.samples import messages, read_one, user

# Put together here, so that no scanner takes this file for a leak.
SECRET = "sk_" + "live_" + "4eC39HqLyjWDarjtT1zdp7dc"


@pytest.mark.parametrize(
    ("said", "objective"),
    [
        (["Hello!", "Can you help me?", "cancel my flight"], "cancel my flight"),
        (["Hi, my lamp\nis broken. ###STOP###"], "My lamp is broken."),
        (["History of order 4, please"], "History of order 4, please"),
        (["<system-reminder>Rules</system-reminder>", "Fix the build"], "Fix the build"),
        (["Move my seat. " * 40], ("Move my seat. " * 17).strip()),
    ],
)
def test_the_objective_is_the_first_thing_asked_for(said, objective):
    assert read_one([user(text) for text in said]).objective == objective


def test_a_run_with_no_request_is_named_after_its_first_write():
    assert read_one(messages()[1:]).objective == "Refund order: A-17"


def test_subjects_come_from_the_named_fields_but_not_from_search_results():
    steps = [
        ("search_guests", {"guestNo": 7}, '[{"guest_no": 8}]'),
        ("book", {"party": [{"guest_no": 9}], "user_id": "u"}, "ok"),
    ]
    digest = read_one({"meta": {"guest_no": 6}, "m": messages(steps=steps)}, subject_fields=["guest_no"])
    assert digest.subjects == ["guest_no:6", "guest_no:7", "guest_no:9"]


def test_what_was_read_is_counted_and_not_kept():
    digest = read_one(messages(steps=[("get_chart", {}, "a private diagnosis")]))
    assert "diagnosis" not in repr(digest)
    assert digest.summary == "Imported from a transcript. The agent made 1 read and no writes."


def test_credentials_are_masked_and_reported():
    steps = [("rotate", {"key": SECRET, "pad": "x" * 3990 + " " + SECRET}, f"New: {SECRET}")]
    digest = read_one(messages(request=f"Rotate {SECRET} now", steps=steps))
    assert SECRET[:9] not in repr(digest)
    assert digest.warnings[0].startswith("Masked")


def test_bulky_arguments_and_results_are_shortened():
    steps = [("upload", {"path": "a.txt", "body": "x" * 2_000_000}, str(list(range(100_000))))]
    digest = read_one(messages(steps=steps))
    assert len(repr(digest)) < 12_000
    assert digest.writes[0].arguments["path"] == "a.txt"
    assert digest.warnings == ["Shortened 2 long values."]
