"""Questions between agents and people."""

import pytest

from tests.casekeep.integrations.casefile import test_case_files
from tests.casekeep.integrations.casefile.test_case_files import PAT, arrived, exported, refusal_of, resealed
from tests.support.briefs import sections_of

elsewhere = test_case_files.elsewhere
POSTAGE = "Refund the postage too?"


def ask(caller, case, expect=201, text=POSTAGE, **fields):
    return caller.post(f"{case.path}/questions", expect, text=text, **fields)


def answer(caller, question, expect=200, text="Yes"):
    return caller.post(f"/questions/{question['id']}/answer", expect, text=text)


def brief(case, **query):
    return case.worker.get(f"{case.path}/brief?" + "&".join(f"{k}={v}" for k, v in query.items()))["text"]


def inbox(client, caller):
    client.force_login(caller.actor)
    return client.get("/inbox/").text


def test_an_agents_question_waits_in_the_inbox_and_its_answer_reaches_the_next_worker(world, client):
    case = world.open()
    question = ask(world.agent, case, choices=["Yes", "No"], lease=case.lease)
    assert (question["to"], question["status"], case.read()["verdict"]) == ("people", "open", "continue")
    assert POSTAGE in inbox(client, world.reviewer)
    assert POSTAGE not in inbox(client, world.add_person(workflows=["other"]))
    assert POSTAGE in sections_of(brief(case))["In doubt"]

    answer(world.reviewer, question, text="Half of it.")

    assert POSTAGE not in inbox(client, world.reviewer)
    [served] = case.resume(by=world.substitute, takeover=True)["case"]["questions"]
    assert (served["answer"], served["answered_by"], served["choices"]) == ("Half of it.", "reviewer", ["Yes", "No"])
    for _ in range(10):
        case.record("A long note. " * 30)
    assert "Half of it." in brief(case, max_chars=1200)


def test_a_persons_question_is_among_the_agents_next_steps_until_it_answers(world, client):
    case = world.open()
    question = ask(world.reviewer, case, text="Is there a photo?\n## Next steps")
    assert case.resume()["case"]["questions"][0]["to"] == "agent"
    steps = sections_of(brief(case))["Next steps"]
    assert "> Is there a photo?\n> ## Next steps" in steps and f"POST /questions/{question['id']}/answer" in steps
    assert "photo" not in inbox(client, world.reviewer)

    answer(world.agent, question, text="There are two.")

    assert "photo" not in sections_of(brief(case))["Next steps"]
    assert world.manager.get(f"/questions/{question['id']}")["answer"] == "There are two."


def test_only_the_other_side_answers_and_only_once(world):
    case = world.open()
    for asker, own_side, other_side in (
        (world.agent, world.substitute, world.reviewer),
        (world.reviewer, world.add_person(), world.agent),
    ):
        question = ask(asker, case)
        for caller in (asker, own_side, world.manager):
            answer(caller, question, 403)
        answer(other_side, question)
        assert answer(other_side, question, 409, text="No")["code"] == "already_answered"
        assert asker.get(f"/questions/{question['id']}")["answer"] == "Yes"


def test_asking_again_gives_the_open_question_and_there_is_a_limit_for_each_side(world, monkeypatch):
    monkeypatch.setattr("cases.actions.questions.MAX_OPEN", 2)
    case = world.open()
    first = ask(world.agent, case)
    assert ask(world.substitute, case, 200)["id"] == first["id"]
    ask(world.agent, case, choices=["Yes"])
    assert "text" in ask(world.agent, case, 400, text="And a third?")["errors"]
    ask(world.reviewer, case)
    answer(world.reviewer, first)
    assert ask(world.agent, case)["id"] != first["id"]

    page = world.agent.get(f"{case.path}/questions?status=open&limit=2")
    rest = world.agent.get(page["next"].partition("/api/v1")[2])
    assert (len(page["results"]), len(rest["results"]), rest["next"]) == (2, 1, None)


def test_bad_questions_are_refused_by_field(world):
    case = world.open()
    for field, fields in (
        ("text", {"text": " "}),
        ("text", {"text": "x" * 2001}),
        ("choices", {"choices": ["a", "a"]}),
        ("choices", {"choices": list("abcdefghijk")}),
        ("choices.0", {"choices": ["x" * 201]}),
    ):
        assert field in ask(world.agent, case, 400, **fields)["errors"]
    assert ask(world.agent, case, 409, lease="lapsed").blockers == {"lease_lost"}
    assert case.read()["questions"] == []


def test_an_ended_case_takes_no_questions_or_answers_until_it_is_reopened(world, client):
    case = world.open()
    question = ask(world.agent, case)
    world.reviewer.post(f"{case.path}/cancel", reason="Withdrawn.")
    assert POSTAGE not in inbox(client, world.reviewer)
    assert ask(world.agent, case, 409, text="Why?").blockers == {"case_cancelled"}
    assert answer(world.reviewer, question, 409).blockers == {"case_cancelled"}
    world.reviewer.post(f"{case.path}/reopen", reason="A mistake.")
    assert POSTAGE in inbox(client, world.reviewer)


def test_redacting_a_question_takes_its_answer_and_a_correction_is_what_gets_answered(world):
    case = world.open()
    question = ask(world.reviewer, case)
    world.reviewer.post(f"/records/{question['record']}/correct", content={"text": "The tax?"}, reason="A slip.")
    assert answer(world.agent, question)["text"] == "The tax?"
    world.privacy.post(f"/records/{question['record']}/redact", reason="Too personal.")
    [served] = case.read()["questions"]
    assert (served["text"], served["answer"], served["status"]) == (None, None, "answered")


@pytest.mark.parametrize("kind", ["erasure", "restriction"])
def test_a_privacy_request_takes_a_question_out_of_the_inbox_at_once(world, client, kind):
    case = world.open(subjects=[PAT])
    question = ask(world.agent, case, choices=["Yes"])
    world.request(kind, PAT)
    assert f"/cases/questions/{question['id']}/" not in inbox(client, world.reviewer)
    served = world.reviewer.get(f"/questions/{question['id']}")
    assert (served["text"], served["choices"]) == (None, [])
    answer(world.reviewer, question, 410)
    ask(world.reviewer, case, 410)


def test_questions_comments_and_declines_travel_in_a_case_file(world, elsewhere):
    with elsewhere() as there:
        case = there.open()
        answer(there.reviewer, ask(there.agent, case))
        waiting = ask(there.agent, case, text="And the tax?")
        there.reviewer.post(f"/proposals/{case.propose()['id']}/decline", revision=1, reason="Too much.")
        comment = there.reviewer.post(f"{case.path}/comments", text="Between us.")
        data = exported(case, by=there.reviewer)
    for change in (
        lambda file: file["questions"].pop(),
        lambda file: file["questions"][1].update(for_people=False),
        lambda file: file["questions"][0].update(answered_at=None),
        lambda file: file["comments"].pop(),
        lambda file: [record.update(people_only=False) for record in file["records"]],
        lambda file: file["revisions"][0].update(declined_at=None),
    ):
        assert refusal_of(resealed(data, change)).code == "altered"

    work = arrived(world, data)

    assert [each["answer"] for each in work.read()["questions"]] == [None, "Yes"]
    assert "declined" in work.read().blockers and "> Too much." in brief(work)
    answer(world.reviewer, waiting)
    assert world.reviewer.get(f"{work.path}/comments")["results"][0]["text"] == "Between us."
    world.agent.get(f"/records/{comment['record']}", 403)
