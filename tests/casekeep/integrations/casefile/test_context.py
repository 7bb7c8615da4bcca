"""What stands in a case, what it waits for and what it undoes all travel in its file."""

import pytest

from tests.casekeep.integrations.casefile import test_case_files
from tests.casekeep.integrations.casefile.test_case_files import arrived, exported, refusal_of, resealed

elsewhere = test_case_files.elsewhere


def incident(world):
    world.policy(actions={"trace": {"undo": "untrace"}})
    case = world.open("trace", "untrace", "fix")
    world.verify(case.sent("accepted", "trace", action="trace"), True)
    case.propose("untrace", action="untrace", undoes="trace")
    case.checkpoint(
        summary="The cache is cold.",
        open_questions=["Since when?", "Which region?"],
        decisions=["Leave the primary up."],
        sources=[{"uri": "logs://edge", "version": "1", "outcomes": ["fix"]}],
        findings=[{"key": "cause", "text": "The cache.", "sources": ["logs://edge"]}],
    )
    case.checkpoint(
        answered=[{"question": "Since when?", "answer": "Since noon."}],
        sources=[{"uri": "logs://core", "version": "1"}],
        conflicts=[{"text": "Two causes.", "outcomes": ["fix"]}],
    )
    case.record("Never restart it.", pinned=True)
    ended = case.leased("waits", description="A reply.", until=world.later(hours=1))
    world.agent.post(f"/waits/{ended['id']}/end", note="It came.")
    for hours in (1, 2):
        case.leased("waits", description="The provider's update.", until=world.later(hours=hours), outcome="fix")
    return case


def context_of(case):
    record = case.read()
    return {
        "statements": [each["text"] for name in ("open_questions", "answers", "decisions") for each in record[name]],
        "summary": record["summary"]["text"],
        "pinned": [each["content"] for each in record["context"] if each["pinned"]],
        "versions": [each["source_versions"] for each in record["findings"]],
        "conflicts": [each["outcomes"] for each in record["conflicts"]],
        "waits": [(each["description"], each["until"], each["note"]) for each in record["waits"]],
        "undoes": case.outcome("untrace")["proposal"]["undoes"],
    }


def test_the_context_arrives_whole_and_is_printed(world, elsewhere, client):
    with elsewhere() as there:
        case = incident(there)
        data, before = exported(case), context_of(case)
    work = arrived(world, data)
    assert all(before.values()) and context_of(work) == before
    world.source.post("/sources", uri="logs://edge", version="2")
    assert world.agent.get("/sources")["results"][0]["cases"][0]["id"] == work.id
    client.force_login(world.reviewer.actor)
    printed = client.get(f"{work.path}/file/").text.partition("What stands")[2].partition("</section>")[0]
    assert all(text in printed for text in [*before["statements"], before["summary"], "Never restart it.", "provider"])


def test_a_file_with_no_statements_gains_them_from_its_checkpoints(world, elsewhere):
    with elsewhere() as there:
        case = there.open()
        case.checkpoint(summary="The cache is cold.", open_questions=["Which region?"])
        case.checkpoint()
        data = resealed(exported(case), lambda file: [file.pop(name) for name in ("statements", "pins", "waits")])
    record = arrived(world, data).read()
    assert (record["summary"]["text"], record["open_questions"][0]["text"]) == ("The cache is cold.", "Which region?")


@pytest.mark.parametrize("cancelled", [False, True])
def test_waits_and_undos_must_agree_with_the_chain(world, elsewhere, cancelled):
    with elsewhere() as there:
        case = incident(there)
        if cancelled:
            there.reviewer.post(f"{case.path}/cancel", reason="It went away.")
        data = exported(case)
    for change in (
        lambda file: file["waits"].pop(),
        lambda file: file["waits"][0].update(ended_at=None),
        lambda file: file["revisions"][0].update(undoes="fix"),
        lambda file: file["pins"][0].update(record=file["case"]["id"]),
    ):
        assert refusal_of(resealed(data, change)).code == "altered"
    arrived(world, data)
