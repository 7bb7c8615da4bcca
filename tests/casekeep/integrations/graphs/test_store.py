"""`CasekeepStore` behaves as LangGraph's own stores do."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from casekeep.integrations.graphs.memory import reading
from casekeep_client import Invalid
from retention.models import Record

LABELS = ["a", "ab", "b", 'é"],"key":']
NOTES = ("notes",)


def facts(items):
    return sorted((item.namespace, item.key, repr(item.value)) for item in items if item)


def keys(items):
    return [item.key for item in items]


def random_filter(chance):
    ordering = {chance.choice(["$gt", "$gte", "$lt", "$lte", "$eq", "$ne"]): chance.randrange(3)}
    choices = [{"n": ordering}, {"n": 1}, {"in": {"n": ordering}}, {"tags": [0, "\x00"]}, {"absent": None}, None]
    return chance.choice(choices)


def test_random_operations_give_what_the_in_memory_store_gives(store):
    chance, model, found = random.Random(17), InMemoryStore(), 0

    def path(least, labels=LABELS):
        return tuple(chance.choices(labels, k=chance.randint(least, 2)))

    for _ in range(30):
        namespace, key, n = path(1), chance.choice(["a", "pat@example.com"]), chance.randrange(3)
        value = chance.choice([None, *3 * [{"n": n, "in": {"n": n / 2}, "tags": [n, "\x00"]}]])
        ops = [PutOp(namespace, key, value), GetOp(namespace, key), GetOp(path(1), "a")]
        assert facts(store.batch(ops)) == facts(model.batch(ops))
        prefix, options = path(0)[:1], {"filter": random_filter(chance), "limit": 100}
        items = facts(store.search(prefix, **options))
        assert items == facts(model.search(prefix, **options))
        found += len(items)
        # The in-memory store goes on listing a namespace that is empty, or was only read.
        held = InMemoryStore()
        held.batch([PutOp(item.namespace, item.key, item.value) for item in model.search((), limit=100)])
        options = {"prefix": path(0, [*LABELS, "*"])[:1], "suffix": path(0, ["a", "*", "*"])}
        options |= {
            "max_depth": chance.choice([None, 1, 2]),
            "offset": chance.randrange(2),
            "limit": chance.randint(1, 9),
        }
        assert store.list_namespaces(**options) == held.list_namespaces(**options)
    assert found > 30 and facts(store.search((), limit=100)) == facts(model.search((), limit=100))


def test_async_calls_and_paging_with_the_last_written_first(store, monkeypatch):
    async def use():
        for n in range(5):
            await store.aput(NOTES, str(n), {"odd": n % 2})
        first = await store.aget(NOTES, "0")
        await store.aput(NOTES, "0", {"odd": 0})
        again = await store.aget(NOTES, "0")
        assert first.created_at == first.updated_at == again.created_at < again.updated_at
        await store.adelete(NOTES, "3")
        assert keys(await store.asearch(NOTES, offset=1, limit=2)) == ["4", "2"]
        assert keys(await store.asearch(NOTES, filter={"odd": 0}, offset=1)) == ["4", "2"]
        assert await store.alist_namespaces() == [NOTES]
        await store.client.aio.aclose()

    asyncio.run(use())
    monkeypatch.setattr(reading, "REPLY_BYTES", 1)
    assert keys(store.search((), limit=5000)) == ["0", "4", "2", "1"]


def test_a_query_ranks_by_words_and_a_filter_orders_dates(store):
    store.put(NOTES, "both", {"text": "Likes spicy pizzas", "on": "2030-01-02"})
    store.put(NOTES, "one", {"text": "PIZZA on Fridays", "on": "2029-12-31"})
    store.put(NOTES, "none", {"text": "Cycles"})
    store.put(NOTES, "unindexed", {"text": "spicy pizza"}, index=False)
    assert [(each.key, each.score) for each in store.search((), query="spicy pizza?")] == [("both", 1), ("one", 0.5)]
    assert store.search((), query="namespace value searchable") == []
    assert keys(store.search((), filter={"on": {"$gte": "2030-01-01"}})) == ["both"]


def test_a_ttl_runs_from_the_last_read_unless_that_declines(world, new_store):
    store = new_store(ttl={"default_ttl": 60})
    for key, options in {"read": {}, "peeked": {}, "lasting": {"ttl": None}}.items():
        store.put(NOTES, key, {}, **options)
    world.wait(minutes=40)
    assert store.get(NOTES, "read") and store.get(NOTES, "peeked", refresh_ttl=False)
    world.wait(minutes=40)
    assert keys(store.search((), refresh_ttl=False)) == ["lasting", "read"]
    world.wait(minutes=40)
    world.run("expiry")
    assert keys(store.search(())) == ["lasting"] and Record.objects.filter(destroyed_at=None).count() == 1


def test_parallel_writes_leave_one_item(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: store.put(NOTES, "key", {"n": n}), range(4)))
    assert len(store.search(())) == Record.objects.filter(restricted_at=None).count() == 1


def test_bad_input_names_its_field_and_keeps_the_item(store, new_store):
    store.put(NOTES, "key", {"n": 1})
    attempts = {
        "value.auth": lambda: store.put(NOTES, "key", {"auth": "-----BEGIN RSA PRIVATE KEY-----\nMIIEow"}),
        "value": lambda: store.put(NOTES, "key", ["a list"]),
        "ttl_minutes": lambda: store.put(NOTES, "key", {}, ttl=-1),
        "retention_class": lambda: new_store(retention_class="none").put(NOTES, "key", {}),
        "namespace": lambda: store.put(("a",) * 33, "key", {}),
        "filter": lambda: store.search(NOTES, filter={"n": {"$in": [1]}}),
        "limit": lambda: store.search(NOTES, limit=-1),
    }
    for field, attempt in attempts.items():
        with pytest.raises(Invalid) as refused:
            attempt()
        assert list(refused.value.problem["errors"]) == [field]
    with pytest.raises(ValueError, match="does not fit a namespace of 1 label"):
        new_store(subjects={NOTES: "user:{1}"}).put(NOTES, "key", {})
    with pytest.raises(TypeError, match="shared: Give each namespace prefix as a tuple"):
        new_store(shared=NOTES)
    assert store.get(NOTES, "key").value == {"n": 1}
