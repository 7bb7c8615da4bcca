"""The front of the queue gives what the whole queue would, without reading it all."""

import re
from datetime import timedelta

from casekeep.dashboard.inbox import actions, front, listing, sections
from casekeep.dashboard.inbox.filters import Filters
from casekeep.dashboard.inbox.queue import Queue
from cases.models import Case
from cases.rules.vocabulary import Result
from core.actions.actors import Access, change_access
from core.db import clock
from retention.queries.access import Reader
from tests.casekeep.dashboard.inbox.test_inbox import imported, inbox, one_of_everything, signed_in

DAYS_TO_DEADLINE = [None, 5, 2, None, 9, 2, 1]
IN_ORDER = [6, 2, 5, 1, 4, 0, 3]


def propose_seven(world):
    assert world.reviewer, "with nobody to decide them, they would wait for an administrator"
    deadlines = {days: days and world.later(days=days) for days in DAYS_TO_DEADLINE}
    for number, days in enumerate(DAYS_TO_DEADLINE):
        world.open(**({"deadline": deadlines[days]} if days else {})).propose(subject=f"order-{number}")
    world.run("inbox")


def orders_on(page):
    return [int(number) for number in re.findall(r"order-(\d)", page.text)]


def test_a_long_section_has_the_queues_order_wherever_the_horizon_falls(world, monkeypatch):
    propose_seven(world)
    reader = Reader(world.reviewer.actor, clock.now())
    whole = [each.pk for each in Queue(reader, Filters()).entries(limit=7)]
    assert list(front.Front(reader).first(7).values()) == [whole]
    monkeypatch.setattr(front, "MAX_COUNT", 2)
    for cases_per_row in (0, 1):
        monkeypatch.setattr(front, "CASES_PER_ROW", cases_per_row)
        for limit in (2, 7):
            assert list(front.Front(reader).first(limit).values()) == [whole[:limit]]

    monkeypatch.setattr(actions, "CANDIDATES", 2)
    served = iter(lambda: actions.claim_next(filters=Filters(), by=reader.by), None)
    assert [each.pk for each in served] == whole


def test_a_long_list_is_paged_to_its_end_and_added_up_on_request(world, monkeypatch):
    propose_seven(world)
    monkeypatch.setattr(front, "MAX_COUNT", 3)
    monkeypatch.setattr(listing, "PER_PAGE", 3)
    client = signed_in(world.reviewer)
    first, second, last = (client.get(f"/inbox/?section=approvals&page={n}") for n in (1, 2, "9" * 30))
    assert [*orders_on(first), *orders_on(second), *orders_on(last)] == IN_ORDER
    assert "3 of 3+" in first.text and 'rel="next"' in first.text and "7 of 7" in last.text
    assert "280.00" not in first.text and "totals=1" in first.text
    assert "280.00" in client.get("/inbox/?section=approvals&totals=1").text


def test_people_who_share_a_statement_each_see_their_own_and_lose_access_at_once(world):
    operator = world.add_person()
    world.open(by=world.add_agent(operator=operator.actor)).propose()
    assert (list(inbox(world.reviewer)), list(inbox(operator))) == (["approvals"], [])
    client = signed_in(world.reviewer)
    change_access(actor=world.reviewer.actor, access=Access(roles=["reviewer"], workflows=["other"]), by=None)
    assert "Nothing needs you" in client.get("/inbox/").text


def test_the_same_cases_need_attention_whether_few_or_many_do(world, monkeypatch):
    one_of_everything(world, "lamp")
    quiet = world.open()
    few = set(sections.needing_attention(Case.objects.all(), clock.now()))
    monkeypatch.setattr(sections, "MAX_LISTED", 0)
    assert set(sections.needing_attention(Case.objects.all(), clock.now())) == few
    assert few == set(Case.objects.exclude(pk=quiet.id))


def test_a_snooze_hides_an_attempt_in_one_section_only(world):
    imported(Result.NO_RESPONSE, Result.NO_RESPONSE, flagged=True)
    reader = Reader(world.reviewer.actor, clock.now())
    [entry] = Queue(reader, Filters(kind="duplicate")).entries(limit=2)

    actions.snooze(entry=entry, until=reader.now + timedelta(hours=1), by=reader.by)

    shown = inbox(world.reviewer)
    assert "duplicates" not in shown
    assert entry.id in [item.id for item in shown["unknown"]]
