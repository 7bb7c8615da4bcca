"""A person records in forms all that an agent records through the API."""

import re
from html import unescape

import pytest

from cases.models import Case
from tests.support.reviewing import rows
from tests.support.world import REFUND

STATUS, LOGS = "status://provider", "logs://checkout"


def field_for(page, label):
    """The name of the field that has this label."""
    labels = re.findall(r'<label class="field-label" for="id_([^"]+)">([^<]*)', page.text)
    [name] = [name for name, text in labels if unescape(text).strip() == label]
    return name


def taken_over(desk, work):
    assert "You hold this case" in desk.do("by-hand", work.id).text
    return desk.open("checkpoint-by-hand", work.id)


def test_a_checkpoint_takes_sources_findings_conflicts_and_limits(world, desk):
    work = world.open(budget={"amount": "200.00", "currency": "USD"})
    note = work.record("The pool is full.")
    source = {"uri": STATUS, "version": "7", "max_age_count": 2, "max_age_unit": "hours", "outcomes": ["refund"]}
    reply = desk.send(
        taken_over(desk, work),
        state="investigating",
        summary="The provider is at fault.",
        decisions="Wait for them.",
        open_questions="Since when?\nWhich region?",
        prohibited_actions="deploy",
        allowed_tools="refund\nprobe",
        budget="50",
        deadline="2999-01-01T09:00",
        next_review_at="2998-01-01T09:00",
        next_transitions="resolved",
        records=[note["id"]],
        **rows("sources", source, {"uri": "removed://", "DELETE": "on"}),
        **rows("findings", {"key": "cause", "text": "The provider.", "sources": STATUS}),
        **rows("conflicts", {"text": "Logs differ.", "key": "cause", "readings": "Our pool.", "outcomes": ["refund"]}),
    )
    assert "You wrote checkpoint 1." in reply.text
    case = work.read()
    assert [(each["uri"], each["max_age"], each["outcomes"]) for each in case["sources"]] == [
        (STATUS, "PT2H", ["refund"])
    ]
    assert {each["text"]: each["status"] for each in case["findings"]} == {
        "The provider.": "challenged",
        "Our pool.": "contested",
    }
    assert [(each["text"], each["outcomes"]) for each in case["conflicts"]] == [("Logs differ.", ["refund"])]
    assert [each["text"] for each in case["open_questions"]] == ["Since when?", "Which region?"]
    assert (case["prohibited_actions"], case["allowed_tools"]) == (["deploy"], ["refund", "probe"])
    assert (case["budget"]["amount"], case["permitted_states"]) == ("50.00", ["resolved"])
    assert (case["deadline"][:4], case["next_review_at"][:4]) == ("2999", "2998")
    assert case["checkpoint"]["records"] == [note["id"]]


def test_a_checkpoint_ends_only_what_it_names(world, desk):
    work = world.open()
    work.checkpoint(
        summary="Looking.",
        open_questions=["Is it <them>?", "Since when?"],
        decisions=["Roll back.", "Tell nobody yet."],
        sources=[{"uri": STATUS, "version": "1", "max_age": "PT1H"}, {"uri": LOGS, "version": "1"}],
        findings=[{"key": "cause", "text": "Us."}],
        data={"cursor": 7},
    )
    page = taken_over(desk, work)
    typed = {
        "Answer to: Is it <them>?": "Yes.",
        "Reason to withdraw: Roll back.": "It was not us.",
        f"Version of {STATUS}": "2",
        f"Reason to drop {LOGS}": "Rotated away.",
    }
    revised = rows("findings", {"key": "cause", "text": "Them.", "revises": "on"})
    desk.send(page, **{field_for(page, label): text for label, text in typed.items()}, **revised)
    case = work.read()
    assert [each["text"] for each in (*case["open_questions"], *case["decisions"])] == [
        "Since when?",
        "Tell nobody yet.",
    ]
    assert [(each["question"], each["text"]) for each in case["answers"]] == [("Is it <them>?", "Yes.")]
    assert [(each["uri"], each["version"], each["max_age"]) for each in case["sources"]] == [(STATUS, "2", "PT1H")]
    assert (case["summary"]["text"], case["checkpoint"]["data"], case["conflicts"]) == ("Looking.", {"cursor": 7}, [])
    assert "Yes." in desk.read("case-evidence", work.id)


def test_an_answer_stays_with_its_question_when_the_form_goes_stale(world, desk):
    work = world.open()
    work.checkpoint(open_questions=["First?", "Second?"])
    page = desk.open("checkpoint-by-hand", work.id)
    work.checkpoint(answered=[{"question": "First?", "answer": "One."}], open_questions=["Third?"])
    desk.do("by-hand", work.id)
    again = desk.send(page, **{field_for(page, "Answer to: Second?"): "Two."})
    assert "Changed since you opened this form" in again.text
    desk.send(again)
    assert {each["question"]: each["text"] for each in work.read()["answers"]} == {"First?": "One.", "Second?": "Two."}


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        (rows("findings", {"key": "cause"}), "Check the marked rows"),
        ({"budget": "900"}, "can only narrow this"),
        (rows("sources", {"uri": STATUS, "version": "1", "outcomes": ["other"]}), "no longer offered"),
    ],
)
def test_a_refused_checkpoint_keeps_what_was_typed(world, desk, typed, error):
    work = world.open(budget={"amount": "200.00", "currency": "USD"})
    reply = desk.send(taken_over(desk, work), state="manual", summary="Keep this.", **typed)
    assert error in reply.text and "Keep this." in reply.text
    assert work.read()["checkpoint"] is None


def test_arguments_are_typed_as_rows(world, desk):
    work = world.open()
    taken_over(desk, work)
    typed = [("code", "007", "text"), ("count", "2", "number"), ("rush", "Yes", "flag"), ("items", "a\r\nb", "lines")]
    arguments = [dict(zip(("name", "value", "kind"), each, strict=True)) for each in typed]

    def propose(*added):
        return desk.do("propose-by-hand", work.id, "refund", **REFUND, **rows("arguments", *added)).text

    assert "Give a number" in propose({"name": "count", "value": "true", "kind": "number"})
    assert "Type yes or no" in propose({"name": "rush", "value": "2", "kind": "flag"})
    assert "Two have the same name" in propose(arguments[0], arguments[0])
    propose(*arguments)
    assert work.outcome()["proposal"]["arguments"] == {"code": "007", "count": 2, "rush": True, "items": ["a", "b"]}


@pytest.mark.parametrize(
    "arguments",
    [{"a": " x\r\n", "b": None, "c": [{"d": 1.5}], "e": ["1", "2"], "f": False, "g": [1]}, [1, 2], {}, None],
)
def test_an_untouched_proposal_is_proposed_exactly_as_it_was(world, desk, arguments):
    work = world.open()
    before = work.propose(subject=" order 1", arguments=arguments)
    taken_over(desk, work)
    assert "already proposed" in desk.do("propose-by-hand", work.id, "refund").text
    assert work.outcome()["proposal"]["revision"] == before["revision"]


def test_a_pinned_record_is_kept_found_and_unpinned(world, desk):
    work = world.open()
    work.record("Disk is fine.", kind="log")
    assert "You kept the record." in desk.do("add-record", work.id, content="Never restart it.", pinned="on").text
    [kept] = [each for each in work.read()["context"] if each["pinned"]]
    assert kept["content"] == "Never restart it."
    assert "Never restart it." in desk.read("case", work.id)
    for query, found in [({"q": "restart"}, True), ({"q": "disk"}, False), ({"kind": "log"}, False), ({}, True)]:
        assert (kept["id"] in desk.read("case-records", work.id, **query)) == found, query
    assert "No record matches" in desk.read("case-records", work.id, q="nothing")
    assert "You unpinned" in desk.do("pin-record", kept["id"]).text
    assert not any(each["pinned"] for each in work.read()["context"])
    assert "You pinned" in desk.do("pin-record", kept["id"]).text


def test_a_summary_names_the_findings_and_records_that_it_rests_on(world, desk):
    work = world.open()
    work.checkpoint(findings=[{"key": "cause", "text": "Us."}, {"key": "scope", "text": "East."}])
    log = work.record("Pool full.", kind="log")
    page = desk.open("add-record", work.id)
    scope = re.findall(r'name="findings" value="(\w+)"[^>]*>\s*<span>scope', page.text)
    assert scope
    desk.send(page, content="Only the east.", kind="summary", findings=scope, parents=[log["id"]])
    work.checkpoint(findings=[{"key": "cause", "text": "Them."}])
    [summary] = [each for each in work.read()["context"] if each["kind"] == "summary"]
    assert summary["standing"] == "current"
    assert log["id"] in world.reviewer.get(f"/records/{summary['id']}")["parents"]


def test_a_working_record_is_offered_only_with_the_lease(world, desk):
    work = world.open()
    assert "While I hold the case" not in desk.read("add-record", work.id)
    taken_over(desk, work)
    assert "You kept the record." in desk.do("add-record", work.id, content="Scratch.", lifetime="working").text


def test_a_person_says_whom_a_case_is_about(world, desk):
    work = world.open(subjects=["customer:1"])
    desk.do("add-subjects", work.id, subjects="customer:2\nemail:pat@example.com")
    assert work.read()["subjects"] == ["customer:1", "customer:2", "email:pat@example.com"]


def test_a_person_opens_a_case_and_a_known_reference_changes_nothing(world, desk):
    typed = {"workflow": "incidents", "objective": "Find the fault.", "reference": "T-1", "currency": "USD"}
    outcomes = rows(
        "outcomes",
        {"key": "find", "description": "Find it."},
        {"key": "fix", "description": "Fix it.", "after": "find"},
    )
    assert "You opened case" in desk.do("open-case", **typed, **outcomes, budget="90").text
    assert "has this reference" in desk.do("open-case", **typed, budget="10").text
    case = world.reviewer.get(f"/cases/{Case.objects.get().pk}")
    assert (case["owner"], case["budget"]["amount"]) == ("reviewer", "90.00")
    assert [(each["key"], each["after"]) for each in case["outcomes"]] == [("find", []), ("fix", ["find"])]
