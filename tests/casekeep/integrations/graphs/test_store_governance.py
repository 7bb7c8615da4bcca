"""Long-term memory is content like any other."""

import asyncio

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from casekeep_client import Conflict, Erased, Forbidden
from cases.models import Case
from retention.models import Lookup, Read, Record
from tests.casekeep.integrations.graphs.graphs import Box, thread
from tests.casekeep.integrations.graphs.test_governance import case_of, command, own_files  # noqa: F401

PAT, SAM = "email:canary7@example.com", "email:bystander@example.com"
PATS, SAMS = thread("one", casekeep_subjects=[PAT]), thread("two", casekeep_subjects=[SAM])
NOTES = ("notes",)
BY_KEY = {("contacts",): "email:{key}"}


def graph_of(saver, store, node):
    return StateGraph(Box).add_node("work", node).add_edge(START, "work").compile(saver, store=store)


def during(config, saver, store, work):
    """Do some work in a node of a real graph."""
    graph_of(saver, store, lambda state: work() and None).invoke({"value": "hello"}, config)


def keys(store):
    return sorted(item.key for item in store.search((), limit=100))


def record_of(world, key, namespace=NOTES):
    return world.agent.post("/memory/get", workflow="refunds", namespace=namespace, key=key)["results"][0]["record"]


def test_after_an_erasure_the_store_has_nothing_of_them_and_all_of_another(world, saver, new_store):
    store = new_store(subjects=BY_KEY | {("users", "*"): lambda namespace, key: f"email:{namespace[1]}@example.com"})

    async def remember(state):
        await store.aput(("async", "canary7"), "food", {"likes": "canary7 pizza"})
        await store.client.aio.aclose()

    for name, config in (("canary7", PATS), ("bystander", SAMS)):
        during(config, saver, store, lambda name=name: store.put(("threads", name), name, {"said": name}))
        store.put(("users", name), "profile", {"was": name})
        store.put(("users", name), "profile", {"is": name})
        store.put(("contacts",), f"{name}@example.com", {})
    asyncio.run(graph_of(InMemorySaver(), store, remember).ainvoke({}, thread("elsewhere", casekeep_subjects=PAT)))
    assert len(keys(store)) == 7 and "canary7 pizza" in command("dump_text")

    def check():
        assert keys(store) == ["bystander", "bystander@example.com", "profile"]
        assert store.list_namespaces() == [("contacts",), ("threads", "bystander"), ("users", "bystander")]
        assert store.get(("users", "canary7"), "profile") is None and store.search((), query="canary7") == []

    request = world.request("erasure", PAT)
    check()
    world.run("propagation")
    check()
    assert world.privacy.get(f"{request}/certificate")["status"] == "done"
    assert "canary7" not in command("dump_text") and not Lookup.objects.exclude(record__destroyed_at=None).exists()
    assert store.get(("users", "bystander"), "profile").value == {"is": "bystander"}
    command("verify")


def test_a_run_that_an_erasure_overtook_remembers_nothing(world, saver, store):
    during(PATS, saver, store, lambda: None)
    running = {"workflow": "refunds", "thread": "one", "subjects": [PAT], "saved_here": True}
    running["follows"] = [saver.get_tuple(PATS).checkpoint["id"]]
    world.request("erasure", PAT)
    world.run("propagation")
    world.agent.post("/memory/put", 410, workflow="refunds", namespace=NOTES, key="late", value={}, during=running)
    assert keys(store) == []


def test_erasing_an_untagged_thread_takes_what_it_remembered(world, saver, store):
    during(thread(), saver, store, lambda: store.put(NOTES, "said", {}))
    piece = Record.objects.filter(folder=saver.case_id(thread()), kind="graph_checkpoint").first()
    world.request("erasure", PAT, also=[str(piece.pk)])
    assert keys(store) == []


def test_an_item_outlives_its_thread_and_follows_its_later_subjects(world, saver, store):
    during(thread(), saver, store, lambda: store.put(NOTES, "kept", {}))
    world.agent.post(f"/cases/{saver.case_id(thread())}/subjects", subjects=[PAT])
    world.wait(days=60)
    world.run("escalation")
    world.wait(days=60)
    world.run("expiry")
    assert saver.get_tuple(thread()) is None
    record = world.agent.get(f"/records/{record_of(world, 'kept')}")
    assert (record["retention_class"], record["lifetime"]) == ("agent-memory", "workflow") and record["expires_at"]
    world.request("restriction", PAT)
    assert keys(store) == store.list_namespaces() == []
    for change in (lambda: store.put(NOTES, "kept", {}), lambda: store.delete(NOTES, "kept")):
        with pytest.raises(Erased):
            change()


def test_an_item_follows_the_correction_and_redaction_of_its_sources(world, saver, store):
    source = world.open().record("Lives in Leeds.")["id"]
    store.derived_from(source).put(NOTES, "town", {"town": "Leeds"})
    during(thread(), saver, store, lambda: store.put(NOTES, "said", {}))
    assert keys(store) == ["said", "town"]
    world.reviewer.post(f"/records/{source}/correct", content="Lives in York.", reason="Moved.")
    assert keys(store) == ["said"]
    store.put(NOTES, "town", {"town": "York"})
    piece = Record.objects.filter(folder=saver.case_id(thread()), kind="graph_checkpoint").first()
    world.privacy.post(f"/records/{piece.pk}/redact", reason="Should not be kept.")
    assert keys(store) == ["town"]


def test_what_another_persons_thread_reads_and_rewrites_keeps_its_subjects(world, saver, new_store, caplog, client):
    store = new_store(shared=[("rules",)])
    during(PATS, saver, store, lambda: [store.put(space, space[0], {}) for space in (NOTES, ("rules",), ("log",))])

    def borrow():
        store.get(("rules",), "rules")
        store.put(NOTES, "before", {})
        store.put(("log",), "log", {"appended": True})
        assert "not its subject" not in caplog.text
        store.get(NOTES, "notes")
        store.delete(NOTES, "notes")

    during(SAMS, saver, store, borrow)
    world.run("expiry")
    during(SAMS, saver, store, lambda: store.put(NOTES, "after", {}))
    assert "read 1 memory item(s) about someone who is not its subject" in caplog.text
    assert "thread.memory_read" in case_of(world, saver, SAMS).events()
    request = world.privacy.post("/privacy-requests", kind="access", subject=PAT)["id"]
    preview = world.privacy.get(f"/privacy-requests/{request}/preview")
    assert preview["memory_read_in"] == [saver.case_id(SAMS)] and preview["warnings"][0]["code"] == "memory_read"
    client.force_login(world.privacy.actor)
    assert saver.case_id(SAMS) in client.get(f"/privacy/requests/{request}/").text.split("Look through them.")[1][:200]
    world.request("erasure", PAT, before_access=True)
    during(SAMS, saver, store, lambda: store.put(NOTES, "later", {}))
    assert keys(store) == ["before", "later", "rules"]


def test_a_thread_that_is_saved_elsewhere_passes_on_the_subjects_of_what_it_read(world, store):
    elsewhere = InMemorySaver()
    during(PATS, elsewhere, store, lambda: store.put(NOTES, "pats", {}))
    during(SAMS, elsewhere, store, lambda: store.put(NOTES, "before", {}))
    assert not Case.objects.exists()
    during(SAMS, elsewhere, store, lambda: store.get(NOTES, "pats"))
    world.wait(days=4)
    world.run("escalation")
    assert Case.objects.get().status == "closed"
    during(SAMS, elsewhere, store, lambda: store.put(NOTES, "after", {}))
    world.request("erasure", PAT)
    assert keys(store) == ["before"]


def test_replaced_values_are_destroyed_unless_held_and_a_restore_revives_no_deleted_one(
    world, new_store, settings, tmp_path
):
    store = new_store(subjects=BY_KEY)
    store.put(NOTES, "deleted", {"text": "canary7 first"})
    store.put(NOTES, "kept", {"text": "kept"})
    command("backup", tmp_path / "backup")
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "a new secret", [settings.SECRET_KEY]
    store.put(NOTES, "deleted", {"text": "second"})
    assert keys(store) == ["deleted", "kept"] and store.list_namespaces(prefix=NOTES) == [NOTES]
    store.put(("contacts",), "bystander@example.com", {"text": "under a hold"})
    world.privacy.post("/holds", subject=SAM, reason="A dispute.")
    store.delete(("contacts",), "bystander@example.com")
    world.run("expiry")
    assert "canary7" not in (left := command("dump_text")) and "under a hold" in left
    store.delete(NOTES, "deleted")
    command("restore", tmp_path / "backup")
    assert keys(store) == ["kept"] and "canary7" not in command("dump_text")


def test_entitlements_providers_and_objections_hold_and_reads_are_logged(world, new_store):
    store = new_store(subjects=BY_KEY, purposes=["marketing"])
    store.put(("contacts",), "canary7@example.com", {"n": 1})
    assert store.search((), filter={"n": 2}) == [] and not Read.objects.exists()
    assert store.list_namespaces() and Read.objects.get().records == [Record.objects.get().pk]
    assert keys(new_store(workflow="other")) == keys(new_store(world.add_agent(purposes=["support"]))) == []
    request = world.privacy.post("/privacy-requests", kind="objection", subject=PAT, purposes=["marketing"])["id"]
    world.privacy.post(f"/privacy-requests/{request}/verify-identity", method="Signed in.")
    world.privacy.post(f"/privacy-requests/{request}/execute")
    assert keys(store) == store.list_namespaces() == [] and not store.get(("contacts",), "canary7@example.com")
    stranger = new_store(world.add_agent(workflows=["other"]))
    world.policy(providers=["somebody-else"])
    for barred, code in ((stranger, "not_entitled"), (store, "provider_not_allowed")):
        for use in (barred.list_namespaces, lambda: keys(barred), lambda: barred.put(NOTES, "key", {})):  # noqa: B023
            with pytest.raises(Forbidden) as refused:
                use()
            assert refused.value.code == code


def test_staff_discover_release_correct_and_promote_an_item(world, store, client):
    store.put(NOTES, "mail", {"text": "Write to canary7@example.com"}, ttl=60)
    id = record_of(world, "mail")
    world.run("discovery")
    (found,) = world.privacy.get("/discoveries")["results"]
    world.privacy.post("/discoveries/tag", discoveries=[found["id"]])
    package = world.privacy.get(f"{world.request('access', PAT)}/package")
    assert [each["content"]["key"] for each in package["records"]] == ["mail"]
    client.force_login(world.privacy.actor)
    assert "long-term memory of refunds" in client.get(f"/cases/records/{id}/", follow=True).text
    assert "Agent memory" in client.get("/admin/retention/record/?q=canary7").text

    content = {"value": {"text": "Ring them"}, "key": "mail", "namespace": NOTES}
    for wrong in (content | {"key": "other"}, "only text"):
        world.reviewer.post(f"/records/{id}/correct", 400, content=wrong, reason="Wrong.")
    id = world.reviewer.post(f"/records/{id}/correct", content=content, reason="Wrong.")["id"]
    assert [item.value for item in store.search(NOTES)] == [content["value"]] and store.list_namespaces() == [NOTES]
    world.agent.post(f"/records/{id}/promote", 403, retention_class="company", reason="Useful.")
    assert (
        world.reviewer.post(f"/records/{id}/promote", retention_class="company", reason="Useful.")["expires_at"] is None
    )
    with pytest.raises(Conflict, match="only a person can change it"):
        store.delete(NOTES, "mail")
