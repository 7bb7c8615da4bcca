import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from io import StringIO
from uuid import UUID

import pgtrigger
import pytest
from django.core.management import call_command
from django.db import connection, connections, transaction
from django.db.models import F

from casekeep.integrations.casefile import document
from casekeep.integrations.casefile.importing import import_case
from core import journal
from core.db import clock
from core.models import Event
from tests.support.world import Caller

pytestmark = pytest.mark.django_db(transaction=True)


class Follower:
    def __init__(self, caller, after="now", **filters):
        self.caller, self.query = caller, "".join(f"&{name}={value}" for name, value in filters.items())
        self.cursor = after and self.ask(after)["cursor"]

    def ask(self, after, expect=200):
        return self.caller.get(f"/events?{f'after={after}' if after else ''}{self.query}", expect)

    def page(self):
        reply = self.ask(self.cursor)
        self.cursor, self.has_more = reply["cursor"], reply["next"] is not None
        return reply["results"]

    def events(self):
        found = self.page()
        return found + self.events() if self.has_more else found

    def types(self):
        return [event["type"] for event in self.events()]


def note(case, type):
    journal.append(UUID(case.id), type, by=None, at=clock.now())


@contextmanager
def open_transaction():
    """Gives a function that runs another in a transaction of its own connection. It commits on the way out."""

    def begin():
        transaction.set_autocommit(False)
        connection.cursor().execute("SELECT pg_current_xact_id()")

    with ThreadPoolExecutor(1) as thread:
        thread.submit(begin).result()
        try:
            yield lambda *call: thread.submit(*call).result()
        finally:
            thread.submit(transaction.commit).result()
            thread.submit(connections.close_all).result()


def numbers_in(events, case):
    return [event["number"] for event in events if event["case"] == case.id]


def test_a_follower_gets_what_it_asked_for_and_may_read_without_content(world):
    case, other = world.open(objective="canary7"), world.open(workflow="quotes")
    proposal = case.propose(subject="canary7")
    waiting = Follower(world.agent, case=case.id)
    assert waiting.events() == []
    other.checkpoint()
    world.approve(proposal)
    (event,) = waiting.events()
    assert (event["type"], event["case"], event["workflow"]) == ("proposal.approved", case.id, "refunds")
    assert waiting.events() == []

    everything = Follower(world.reviewer, None, limit=2).events()
    assert [event["type"] for event in everything if event["case"] == case.id] == case.events()
    assert {event["case"] for event in everything} == {case.id, other.id}
    assert "canary7" not in str(everything)
    assert Follower(world.agent, None, workflow="quotes").types() == other.events()
    chosen = Follower(world.agent, None, case=case.id, type="case.opened,proposal.approved")
    assert chosen.types() == ["case.opened", "proposal.approved"]
    link = world.agent.get("/events?limit=1&workflow=quotes")["next"]
    assert world.agent.get(link.partition("/api/v1")[2])["results"][0]["number"] == 2

    token = world.agent.post(f"{other.path}/tokens", expires_at=world.later(hours=1))["token"]
    for narrow in (Caller(world.agent.actor, token), world.add_agent(workflows=["quotes"])):
        assert Follower(narrow, None).types() == other.events()
        narrow.get(f"/events?case={case.id}", 404)
    assert "after" in waiting.ask(waiting.cursor[1:], 400)["errors"]


def test_a_late_commit_is_not_skipped_and_delays_no_other(world):
    slow, quick = world.open(), world.open()
    follower = Follower(world.agent)
    with open_transaction() as late:
        late(note, slow, "late")
        note(quick, "first")
        assert follower.types() == ["first"]
        note(quick, "second")
        assert follower.types() == ["second"]
        joined_meanwhile = Follower(world.agent)
    assert follower.types() == joined_meanwhile.types() == ["late"]
    assert follower.types() == []


def test_a_case_keeps_its_order_when_an_older_transaction_writes_last(world):
    case = world.open()
    follower = Follower(world.agent, limit=1)
    with open_transaction() as older:
        note(case, "first")
        older(note, case, "second")
    assert follower.types() == ["first", "second"]


def test_a_commit_between_two_pages_is_not_skipped(world):
    slow, quick = world.open(), world.open()
    follower = Follower(world.agent, limit=1)
    with open_transaction() as late:
        late(note, slow, "late")
        note(quick, "first")
        note(quick, "second")
        assert [event["type"] for event in follower.page()] == ["first"]
    assert follower.types() == ["second", "late"]


def test_racing_writers_are_each_followed_once_and_in_order(world):
    cases = [world.open() for _ in range(4)]

    def write(seed):
        chance = random.Random(seed)
        for _ in range(40):
            with transaction.atomic(), connection.cursor() as cursor:
                cursor.execute("SELECT pg_current_xact_id(), pg_sleep(%s)", [chance.random() / 100])
                note(chance.choice(cases), "raced")
                cursor.execute("SELECT pg_sleep(%s)", [chance.random() / 100])
                transaction.set_rollback(chance.random() < 0.1)
        connections.close_all()

    follower, seen = Follower(world.agent, None, limit=7), []
    with ThreadPoolExecutor(5) as threads:
        writers = [threads.submit(write, seed) for seed in range(5)]
        while not all(writer.done() for writer in writers):
            seen += follower.page()
    seen += follower.events()
    assert [writer.exception() for writer in writers] == [None] * 5
    for case in cases:
        assert numbers_in(seen, case) == list(range(1, Event.objects.filter(stream=case.id).count() + 1))


def test_an_imported_case_arrives_with_its_whole_history(world):
    follower = Follower(world.agent)
    with transaction.atomic():
        case = world.open()
        file = world.agent.get(f"{case.path}/export").response.content
        transaction.set_rollback(True)
    world.open()
    assert numbers_in(follower.events(), case) == []
    import_case(document.read(file))
    assert follower.types() == case.events()


def test_a_restore_refuses_older_cursors(world, settings, tmp_path):
    settings.ERASURE_LEDGER, settings.RESTORED_KEYS = tmp_path / "ledger", tmp_path / "keys"
    case = world.open()
    before = Follower(world.agent)
    call_command("backup", tmp_path / "backup", stdout=StringIO())
    case.checkpoint()
    since = Follower(world.agent)
    call_command("restore", tmp_path / "backup", stdout=StringIO(), stderr=StringIO())
    for follower in (before, since):
        assert follower.ask(follower.cursor, 409)["code"] == "cursor_lost"
    assert Follower(world.agent, None).types() == case.events()


@pytest.mark.parametrize("renumbered", [F("transaction") + 10**9, 3], ids=["ahead", "behind"])
def test_a_journal_loaded_from_another_server_hides_nothing(world, renumbered):
    case = world.open()
    old = Follower(world.agent)
    with pgtrigger.ignore("core.Event:append_only"):
        Event.objects.update(transaction=renumbered)
    note(case, "moved")
    assert old.ask(old.cursor, 409)["code"] == "cursor_lost"
    follower = Follower(world.agent, None, limit=2)
    assert follower.types() == case.events()
    note(case, "later")
    assert follower.types() == ["later"]
