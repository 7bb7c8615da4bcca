"""One request erases a person from cases, threads, summaries and a vector store, and leaves everybody else."""

from tests.casekeep.integrations.graphs.graphs import chat, said, say, thread
from tests.casekeep.integrations.graphs.test_governance import command

MAIL, PHONE, ACCOUNT = "email:canary7@example.com", "phone:+12025550143", "account:canary7-4410"
OTHER = "email:bystander@example.com"


def test_one_request_with_three_identifiers_leaves_nothing_of_them_and_all_of_another(world, saver, vector_store):
    shared, own, graph = world.open(), world.open(subjects=[ACCOUNT]), chat(saver)
    theirs = [
        shared.record("canary7 wrote about the lamp.", subjects=[MAIL]),
        shared.record("canary7 rang about the lamp.", subjects=["tel:+1 (202) 555-0143"]),
        own.record("canary7 pays late."),
    ]
    others = [shared.record("The bystander saw it fall.", subjects=[OTHER])]
    for records, text in ((theirs, "All about canary7."), (others, "All about the bystander.")):
        records.append(shared.record(text, kind="summary", parents=[each["id"] for each in records]))
    theirs.append(shared.record("Both canary7 and a witness.", kind="summary"))
    theirs.append(untagged := world.open().record("The courier rang canary7 on +1.202.555.01.43."))
    for record in (*theirs, *others):
        vector_store.embed(record["id"], world.agent.get(f"/records/{record['id']}")["content"])
    say(graph, "canary7 here.", thread("tagged", casekeep_subjects=[PHONE]))
    say(graph, "Write to CANARY7@example.com.", thread("untagged"))
    say(graph, "And call me canary7.", thread("untagged"))
    say(graph, "A bystander here.", thread("others", casekeep_subjects=[OTHER]))
    world.run("discovery")
    dumped = command("dump_text")
    assert "You said: And call me canary7" in dumped and len(vector_store.texts()) == 8

    asked = world.privacy.post("/privacy-requests", kind="erasure", subject=MAIL, subjects=[PHONE], note="canary7")
    request = f"/privacy-requests/{asked['id']}"
    world.privacy.put(f"{request}/subjects", subject=MAIL, subjects=[PHONE, ACCOUNT])
    world.privacy.post(f"{request}/verify-identity", method="canary7 signed in.")
    mentions = {each["case"]: each["id"] for each in world.privacy.get(f"{request}/preview")["matches"]}
    assert untagged["id"] in mentions.values() and saver.case_id(thread("untagged")) in mentions
    world.privacy.post(f"{request}/execute", also=list(mentions.values()))
    world.run("propagation")

    certificate = world.privacy.get(f"{request}/certificate")
    assert (certificate["status"], certificate["mentions_left"], certificate["unscanned"]) == ("done", 0, 0)
    left = command("dump_text")
    assert [text for text in ("canary7", "2025550143", "555-0143", "555.01.43") if text in left.lower()] == []
    assert left.count("ystander") == dumped.count("ystander") > 0
    kept = [world.agent.get(f"/records/{each['id']}")["content"] for each in others]
    assert vector_store.texts() == sorted(kept) == ["All about the bystander.", "The bystander saw it fall."]
    assert said(graph.get_state(thread("others")).values) == ["A bystander here.", "You said: A bystander here."]
    assert say(graph, "hello", thread("untagged")) == ["hello", "You said: hello"]
    shared.record("The case goes on.", subjects=[OTHER])
    command("verify")
