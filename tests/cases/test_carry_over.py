"""A checkpoint's summary, questions and decisions stand until they are ended by name, and stay governed."""

from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext

from cases.models import Finding, Statement
from cases.rules.statements import MAX_ANSWERS, MAX_STANDING
from retention.models import Read, Record

SAID = {"summary": "Cracked in transit.", "open_questions": ["Insured?", "Photo?"], "decisions": ["Refund."]}
SIZES = pytest.mark.parametrize("data", [{}, {"data": "x" * 20_000}], ids=["small", "large"])


def texts(case, field="open_questions"):
    return [each["text"] for each in case.read()[field]]


def standing(case):
    read = case.read()
    return read["summary"] and read["summary"]["text"], texts(case), texts(case, "decisions")


def correct(world, record, content):
    return world.reviewer.post(f"/records/{record}/correct", content=content, reason="It was wrong.")


@SIZES
def test_silence_clears_nothing_and_a_repeat_keeps_who_said_it_first(world, data):
    case = world.open()
    case.checkpoint(**SAID, **data)
    first = case.read()
    case.resume(world.substitute, takeover=True)
    case.checkpoint(open_questions=[], decisions=[])
    case.checkpoint(open_questions=["Photo?", "Which carrier?", "Which carrier?"], **data)
    read = case.resume()["case"]
    assert (read["summary"], read["decisions"]) == (first["summary"], first["decisions"])
    assert [(each["text"], each["by"], each["checkpoint"]) for each in read["open_questions"]] == [
        ("Insured?", "agent", 1),
        ("Photo?", "agent", 1),
        ("Which carrier?", "substitute", 3),
    ]
    assert read["summary"]["at"] == first["checkpoint"]["at"]
    case.checkpoint(summary="Dropped by the carrier.")
    assert standing(case)[0] == "Dropped by the carrier."


@SIZES
def test_a_question_is_answered_by_its_text_or_its_id(world, data):
    case = world.open()
    case.checkpoint(**SAID)
    photo = case.read()["open_questions"][1]["id"]
    answered = [{"question": " insured? ", "answer": "Yes."}, {"question": photo, "answer": "Attached."}]
    for _ in range(2):
        case.checkpoint(answered=answered, **data)
    assert texts(case) == []
    assert [(each["question"], each["text"]) for each in case.read()["answers"]] == [
        ("Insured?", "Yes."),
        ("Photo?", "Attached."),
    ]
    other = [{"question": "Insured?", "answer": "No."}]
    assert "already answered" in case.checkpoint(400, answered=other)["errors"]["answered.0.question"][0]
    case.checkpoint(open_questions=["Insured?"], answered=other)
    assert (texts(case), texts(case, "answers")) == ([], ["Attached.", "No."])


def test_naming_what_does_not_stand_is_refused_and_nothing_is_kept(world):
    case = world.open()
    case.checkpoint(**SAID)
    answered = [{"question": "Insured?", "answer": "Yes."}, {"question": "Heavy?", "answer": "No."}]
    assert list(case.checkpoint(400, summary="New.", answered=answered)["errors"]) == ["answered.1.question"]
    dropped = [{"decision": "Replace.", "reason": "No stock."}]
    assert list(case.checkpoint(400, drop_decisions=dropped)["errors"]) == ["drop_decisions.0.decision"]
    assert standing(case) == tuple(SAID.values())


def test_only_a_person_drops_a_decision_that_a_person_made_or_adopted(world):
    case = world.open()
    case.checkpoint(decisions=["Refund.", "Call them."])
    case.resume(world.reviewer, takeover=True)
    case.checkpoint(decisions=["Refund."])
    case.leased("pause")
    case.resume(world.agent)
    case.checkpoint(decisions=["Refund."], drop_decisions=[{"decision": "Call them.", "reason": "They wrote."}])
    dropped = [{"decision": "Refund.", "reason": "Not owed."}]
    case.checkpoint(403, drop_decisions=dropped)
    assert [(each["text"], each["by_person"]) for each in case.read()["decisions"]] == [("Refund.", True)]
    case.resume(world.reviewer, takeover=True)
    case.checkpoint(drop_decisions=dropped)
    assert texts(case, "decisions") == []


def test_the_limits_name_the_way_to_make_room(world):
    case = world.open()
    many = [f"Number {n}" for n in range(MAX_STANDING)]
    case.checkpoint(open_questions=many, decisions=many)
    assert "answered" in case.checkpoint(400, open_questions=["More?"])["errors"]["open_questions"][0]
    assert "drop_decisions" in case.checkpoint(400, decisions=["More."])["errors"]["decisions"][0]
    case.checkpoint(open_questions=["More?"], answered=[{"question": each, "answer": each} for each in many])
    assert (texts(case), texts(case, "answers")) == (["More?"], many[-MAX_ANSWERS:])


@SIZES
def test_erasing_a_checkpoint_reaches_what_was_carried_from_it(world, data):
    case = world.open()
    case.checkpoint(summary="An older summary.")
    record = case.checkpoint(**SAID, **data)["record"]
    photo = case.read()["open_questions"][1]["id"]
    case.checkpoint(decisions=["Apologise."], answered=[{"question": photo, "answer": "Attached."}])
    world.privacy.post(f"/records/{record}/redact", reason="It names a neighbour.")
    assert standing(case) == (None, [], ["Apologise."])
    assert "Photo?" not in str(case.read())
    world.run("propagation")
    assert not [each for each in Record.objects.all() if "Insured" in str(each.content)]
    case.checkpoint(open_questions=["Anything else?"])
    assert Statement.objects.exclude(kind="summary").count() == 2


def test_erasing_an_answer_does_not_reopen_its_question(world):
    case = world.open()
    case.checkpoint(**SAID)
    record = case.checkpoint(answered=[{"question": "Photo?", "answer": "Attached."}])["record"]
    world.privacy.post(f"/records/{record}/redact", reason="It names a neighbour.")
    assert (texts(case), texts(case, "answers")) == (["Insured?"], [])


@SIZES
def test_what_was_carried_expires_with_its_checkpoint(world, data):
    case = world.open()
    case.checkpoint(**SAID, **data)
    case.checkpoint()
    world.reviewer.post(f"{case.path}/cancel", reason="Withdrawn.")
    assert standing(case) == tuple(SAID.values())
    world.wait(days=31)
    assert standing(case) == (None, [], [])


@SIZES
def test_correcting_a_checkpoint_rewords_moves_adds_and_removes(world, data):
    case = world.open()
    record = case.checkpoint(**SAID, **data)["record"]
    case.checkpoint(answered=[{"question": "Photo?", "answer": "Attached."}])
    fixed = {"summary": "Cracked at home.", "open_questions": ["Photo?", "Which carrier?"], "decisions": ["Replace."]}
    second = correct(world, record, fixed)["id"]
    assert standing(case) == ("Cracked at home.", ["Which carrier?"], ["Replace."])
    assert [each["question"] for each in case.read()["answers"]] == ["Photo?"]
    third = correct(world, second, {"decisions": [7, "Replace.", "Apologise."]})["id"]
    assert standing(case) == (None, [], ["Replace.", "Apologise."])
    correct(world, third, "Not an object.")
    assert standing(case) == (None, [], [])


@SIZES
def test_what_rests_on_a_corrected_record_is_stale_until_it_is_said_again(world, data):
    case = world.open()
    note = case.record()["id"]
    case.checkpoint(**SAID, **data, records=[note])
    correct(world, note, "Another note.")
    read = case.resume()["case"]
    assert {each["standing"] for each in [read["summary"], *read["open_questions"], *read["decisions"]]} == {"stale"}
    case.checkpoint(decisions=["Refund."])
    assert [each["standing"] for each in case.read()["decisions"]] == ["current"]


def test_a_persons_checkpoint_keeps_the_agents_data(world):
    case = world.open()
    record = case.checkpoint(data={"step": 3})["record"]
    case.resume(world.reviewer, takeover=True)
    case.checkpoint(summary="Looked.")
    case.checkpoint(summary="Looked again.")
    assert case.read(world.agent)["checkpoint"]["data"] == {"step": 3}
    assert "data" not in world.agent.get(f"{case.path}/checkpoints/3")
    world.privacy.post(f"/records/{record}/redact", reason="It names a neighbour.")
    assert "data" not in case.read()["checkpoint"]


def test_a_handoffs_note_reaches_the_next_resume(world):
    owner, relief = world.add_person("owner"), world.add_person("relief")
    case = world.open(owner="owner")
    [handoff] = owner.post("/handoffs", cases=[case.id], to="relief", note="Wait for the carrier.")["handoffs"]
    assert case.read()["handoff_note"]["accepted"] is False
    relief.post(f"/handoffs/{handoff['id']}/accept")
    [declined] = relief.post("/handoffs", cases=[case.id], to="owner", note="Take it back.")["handoffs"]
    owner.post(f"/handoffs/{declined['id']}/decline", reason="Off shift.")
    note = case.resume()["case"]["handoff_note"]
    assert (note["text"], note["by"], note["accepted"]) == ("Wait for the carrier.", "owner", True)


def test_a_read_makes_no_more_queries_for_more_checkpoints_and_records(world):
    case, counts = world.open(), []
    for numbers in (range(2), range(2, 8)):
        for n in numbers:
            finding = {"key": "total", "text": f"{n}", "sources": ["crm://1"], "revises": True}
            sources = [{"uri": "crm://1", "version": n}]
            case.checkpoint(summary=f"{n}", decisions=[f"{n}"], findings=[finding], sources=sources)
            case.record(kind="summary", pinned=True)
        with CaptureQueriesContext(connection) as queries:
            case.read()
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_stored_checkpoints_gain_the_carry_over(world):
    case = world.open()
    finding = {"key": "total", "text": "40", "sources": ["crm://1"]}
    first = case.checkpoint(**SAID, sources=[{"uri": "crm://1", "version": "1"}], findings=[finding])["record"]
    case.checkpoint(open_questions=["Photo?", "Heavy?"], findings=[finding | {"text": "45", "revises": True}])
    case.checkpoint(summary="It is 45.")
    correct(world, first, {**SAID, "decisions": ["Replace."], "sources": [{"uri": "crm://1", "version": "1"}]})
    before, revised = standing(case), list(Finding.objects.order_by("at").values_list("revised_at"))
    Statement.objects.all().delete()
    Finding.objects.update(citing=None, revised_at=None)
    import_module("cases.migrations.0015_carry_over_stored_checkpoints").carry_over(apps, None)
    assert standing(case) == before == ("It is 45.", ["Insured?", "Photo?", "Heavy?"], ["Replace."])
    assert list(Finding.objects.order_by("at").values_list("revised_at")) == revised
    assert [each["source_versions"] for each in case.read()["findings"]] == [{"crm://1": "1"}] * 2


def test_a_read_loads_no_earlier_checkpoints_data_for_the_sake_of_a_decision(world):
    case = world.open()
    large = [case.checkpoint(decisions=[f"{n}"], data="x" * 20_000)["record"] for n in range(3)]
    case.checkpoint()
    assert texts(case, "decisions") == ["0", "1", "2"]
    assert not Read.objects.filter(records__overlap=large).exists()
