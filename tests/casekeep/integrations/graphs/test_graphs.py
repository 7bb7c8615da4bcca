"""Real graphs, and the values that they hold."""

import asyncio
import base64
import json
import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from cryptography.fernet import Fernet
from django.db.models import Sum
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send, interrupt

from casekeep_client import Invalid
from casekeep_client.langgraph import CasekeepSaver, pieces
from core.rules import jsontext
from retention.models import Record
from tests.casekeep.integrations.graphs.graphs import Box, box, chain, chat, loop, said, say, thread, with_delta
from tests.client.conftest import lose_reply, lose_request, network  # noqa: F401


def kept(text=""):
    bodies = Record.objects.filter(kind__startswith="graph", restricted_at=None).values_list("body", flat=True)
    return sum(text.encode() in bytes(body) for body in bodies)


def nested(saver, ran):
    def branch(state):
        ran.append(state["value"])
        return {"log": [state["value"]]}

    inner = chain(Box, None, ("ask", lambda state: {"value": interrupt("Go on?")}))
    builder = StateGraph(Box).add_node("branch", branch).add_node("inner", inner)
    sends = [*(Send("branch", {"value": name}) for name in "abc"), Send("inner", {})]
    return builder.add_conditional_edges(START, lambda state: sends).compile(saver)


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
def test_another_process_resumes_an_interrupted_subgraph_and_repeats_no_finished_branch(new_saver, durability):
    ran = []
    stopped = nested(new_saver(), ran).invoke({"step": 0}, thread(), durability=durability)
    assert [each.value for each in stopped["__interrupt__"]] == ["Go on?"]

    async def resume(graph):
        state = await graph.aget_state(thread(), subgraphs=True)
        assert state.tasks[-1].state.next == ("ask",)
        return await graph.ainvoke(Command(resume="yes"), thread(), durability=durability)

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(asyncio.run, resume(nested(new_saver(), ran))).result()
    assert (done["value"], done["log"], sorted(ran)) == ("yes", ["a", "b", "c"], ["a", "b", "c"])


def test_time_travel_forks_a_thread_and_each_message_is_stored_once(new_saver):
    say(chat(new_saver()), "one", thread())
    graph = chat(new_saver())
    first = graph.get_state(thread()).config
    say(graph, "two", thread())
    assert say(graph, "three", first) == ["one", "You said: one", "three", "You said: three"]
    history = [said(state.values) for state in graph.get_state_history(thread())]
    assert (len(history), history[3]) == (9, ["one", "You said: one", "two", "You said: two"])
    assert kept("You said: one") == 1
    assert {each.config["configurable"]["thread_id"] for each in new_saver().list(None)} == {"thread-1"}


@pytest.mark.parametrize("options", [{}, {"snapshot_frequency": 4}])
def test_a_delta_channel_is_whole_after_pruning_and_copying(saver, new_saver, options):
    graph = with_delta(saver, 6, **options)
    graph.invoke({"step": 0}, thread())
    graph.update_state(thread(), None, as_node="__copy__")
    saver.prune(["thread-1"])
    saver.copy_thread("thread-1", "copy")
    for name in ("thread-1", "copy"):
        assert len(list(saver.list(thread(name)))) == 1
        assert with_delta(new_saver(), 1, **options).invoke({"step": 6}, thread(name))["items"] == list(range(7))


def test_a_message_changed_in_place_is_saved_as_it_now_is(saver, new_saver):
    def edit(state):
        state["messages"][3].content = "edited"
        state["messages"][9].additional_kwargs["seen"] = True
        return {"messages": [AIMessage("done")]}

    messages = [HumanMessage(str(n), additional_kwargs={"seen": 1}) for n in range(20)]
    chain(MessagesState, saver, ("edit", edit)).invoke({"messages": messages}, thread(), durability="sync")
    now, before, _ = (state.values["messages"] for state in chat(new_saver()).get_state_history(thread()))
    assert (now[3].content, before[3].content) == ("edited", "3")
    assert now[9].additional_kwargs["seen"] is True


def test_odd_values_and_ones_larger_than_a_request_come_back_unchanged(saver, new_saver):
    value = {
        "numbers": [math.nan, -math.inf, -0.0, 2**63, Decimal("1.10")],
        "bytes": [b"\xff\x00", b"text"],
        "dates": [date(2030, 1, 31), datetime(2030, 1, 31, 9, tzinfo=UTC)],
        "text": "a\0b",
        "$piece": {1: {"$list": None}},
        "long": '"\U0001f600\\' * 400_000,
        # Seeded, since one such blob in 400 looks in places like a credential.
        "blob": random.Random(1).randbytes(3_000_000),
    }
    name = "\0" + "long " * 1000
    box(saver).invoke({"value": value}, thread(name))
    assert repr(box(new_saver()).get_state(thread(name)).values["value"]) == repr(value)


def test_a_large_value_that_500_steps_carry_is_stored_once_and_outlasts_pruning(saver, new_saver, world):
    document = base64.b16encode(random.Random(1).randbytes(100_000)).decode()
    graph = loop(Box, saver, lambda now: {"value": {"document": document, "page": now["step"]}}, 500)
    graph.invoke({"step": 0}, thread(), durability="sync")
    assert kept(document) == 1
    assert Record.objects.aggregate(size=Sum("size"))["size"] < 200_000 + 500 * 1500
    saver.prune(["thread-1"])
    assert kept() == 3
    assert box(new_saver()).invoke({}, thread())["value"] == {"document": document, "page": 499}


def test_a_saver_whose_pieces_were_pruned_elsewhere_sends_them_again(saver, new_saver):
    graph, old = box(saver), "old " * 100
    for value in (old, "new " * 100):
        graph.invoke({"value": value}, thread())
    new_saver().prune(["thread-1"])
    assert kept(old) == 0
    graph.invoke({"value": old}, thread())
    assert box(new_saver()).get_state(thread()).values["value"] == old


@pytest.mark.parametrize("fault", [lose_request, lose_reply])
def test_a_connection_dropped_between_or_during_saves_leaves_one_copy_of_each(network, fault):  # noqa: F811
    saver = CasekeepSaver(network.client, workflow="refunds")
    first = saver.put(thread(), empty_checkpoint(), {}, {})
    network.on("/threads/save", fault)
    saver.put_writes(first, [("value", "written " * 50)], "task")
    network.on("/threads/save", fault)
    saver.put(first, empty_checkpoint(), {}, {})
    assert [len(each.pending_writes) for each in saver.list(thread())] == [0, 1]
    assert kept() == 4


class Cipher:
    fernet = Fernet(Fernet.generate_key())

    def encrypt(self, plaintext):
        return "fernet", self.fernet.encrypt(plaintext)

    def decrypt(self, name, ciphertext):
        return self.fernet.decrypt(ciphertext)


class Pickler:
    def dumps_typed(self, value):
        return "pickle", pickle.dumps(value)

    def loads_typed(self, typed):
        return pickle.loads(typed[1])


def test_a_credential_is_refused_unless_the_state_is_encrypted(saver, new_saver):
    secret = "My key is sk_live_" + "a1" * 12
    with pytest.raises(Invalid, match="holds a credential"):
        say(chat(saver), secret, thread())
    for text in (secret, "again"):
        replies = say(chat(new_saver(serde=EncryptedSerializer(Cipher()))), text, thread("hidden"))
    assert (replies[0], kept("sk_live")) == (secret, 0)
    # Four messages and at most their two inputs: the second process did not send back what it had read.
    assert Record.objects.filter(kind="graph_value").count() <= 6


def any_value(chance, room):
    """Of at most about `room` leaves, in shapes that lie on both sides of each size at which values are cut."""
    size = chance.choice([size for size in (0, 1, 2, 8, 9, 64, 70, 130, 513) if size <= room])
    if size == 0:
        text = "é\0" * chance.choice([0, 5, 100, 2000])
        return chance.choice([None, True, 1, 1.0, b"\xff", date(2030, 1, 31), [], text, AIMessage(text, id="1")])
    items = [any_value(chance, room // size - 1 if size < 3 else room // size) for _ in range(size)]
    keys = ["$piece", "$list", chance.choice(["$ext", 1]), *map(str, range(size))][chance.choice([0, 3]) :]
    return chance.choice([items, dict(zip(keys, items, strict=False))])


@pytest.mark.parametrize("serde", [JsonPlusSerializer(), Pickler()])
def test_any_value_is_the_same_after_being_cut_stored_and_joined(serde):
    for seed in range(25):
        value, cutter = any_value(random.Random(seed), 600), pieces.Cutter(serde, {})
        encoded = cutter.cut(value)
        sent = {"value": encoded, "pieces": {piece.id: each for piece, each in pieces.unsent(cutter.uses).items()}}
        stored = json.loads(jsontext.dumps(jsontext.parse(json.dumps(sent).encode())))
        joined = pieces.Joiner(serde, stored["pieces"], None).join(stored["value"], [each.id for each in cutter.uses])
        assert JsonPlusSerializer().dumps_typed(joined) == JsonPlusSerializer().dumps_typed(value), seed
