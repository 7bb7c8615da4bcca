"""Erasure and look-up follow a correction of a case's task."""

from retention.models import Record
from tests.retention.test_desk import PAT, SAM
from tests.retention.test_erasure import is_kept, status
from tests.retention.test_loose_ends import kinds_holding


def correct(world, case, expect=201, **changes):
    task = Record.objects.filter(folder=case.id, kind="task").latest("created_at")
    return world.privacy.post(f"/records/{task.pk}/correct", expect, content=task.content | changes, reason="A slip.")


def found_by(world, query):
    return [each["id"] for each in world.agent.get(f"/cases?{query}")["results"]]


def test_erasure_follows_corrected_subjects(world):
    case = world.open(subjects=[PAT])
    note, hers = case.record(), case.record(subjects=[PAT])
    elsewhere = world.open().record(kind="summary", parents=[note["id"]])
    correct(world, case, subjects=[SAM])
    correct(world, case, objective="Refund a broken vase.")

    request = world.request("erasure", PAT)
    assert (status(world, request), kinds_holding("pat@")) == ("done", [])
    assert [is_kept(record) for record in (note, elsewhere, hers)] == [True, True, False]
    assert (case.read()["objective"], case.read()["subjects"]) == ("Refund a broken vase.", [SAM])
    case.checkpoint()

    assert status(world, world.request("erasure", SAM)) == "done"
    assert (is_kept(note), is_kept(elsewhere), kinds_holding("vase")) == (False, False, [])


def test_look_up_follows_a_corrected_reference_and_conversation(world):
    case = world.open(reference="T-1", conversation="chat-1")
    world.agent.post(f"{case.path}/subjects", subjects=[PAT])
    correct(world, case, reference="T-2", conversation="chat-2")
    queries = ("reference=T-1", "conversation=chat-1", "reference=T-2", "conversation=chat-2")
    assert [found_by(world, query) for query in queries] == [[], [], [case.id], [case.id]]
    assert world.open(reference="T-2", resume=False).id == case.id != world.open(reference="T-1").id


def test_a_correction_that_cannot_be_followed_is_refused(world):
    world.open(reference="T-2")
    case = world.open(reference="T-1", subjects=[PAT])
    assert "content.reference" in correct(world, case, 400, reference="T-2")["errors"]
    assert "content.subjects" in correct(world, case, 400, subjects=SAM)["errors"]
    world.privacy.post("/holds", reason="A claim.", subject=PAT)
    assert correct(world, case, 409, subjects=[SAM])["code"] == "held"
    assert found_by(world, "reference=T-1") == [case.id]


def test_a_correction_that_leaves_them_out_changes_neither_subjects_nor_reference(world):
    case = world.open(reference="T-1", subjects=[PAT])
    note, task = case.record(), Record.objects.get(kind="task")
    world.privacy.post(f"/records/{task.pk}/correct", content={"objective": "A vase."}, reason="A slip.")
    assert found_by(world, "reference=T-1") == [case.id]
    assert (status(world, world.request("erasure", PAT)), is_kept(note)) == ("done", False)
