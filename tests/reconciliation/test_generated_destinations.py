"""Destinations made at random, with paging, caches and error envelopes that their settings do not mention."""

import random
from collections import Counter

from cases.models import Attempt
from reconciliation.actions import proof
from reconciliation.actions.destinations import DestinationSettings, set_destination
from reconciliation.connectors.base import CannotTell
from reconciliation.models import Connection
from tests.reconciliation.payments import RECORD
from tests.support.paged_lists import DIALECTS
from tests.support.unreliable import CACHE_HEADERS, ERROR_ENVELOPES

SEED, DESTINATIONS = 2, 100


class Generated:
    """It holds one known effect, and in truth has the other `paid`, `failed` or `missing`."""

    def __init__(self, dice, known_key, key):
        self.dice, self.key = dice, key
        self.kind = dice.choice(["list", "list", "list", "key", "key", "ignores key", "subject"])
        self.truth = dice.choice(["paid", "paid", "missing", "missing", "failed"])
        self.dialect, self.size = dice.choice(list(DIALECTS.values())), dice.randint(2, 4)
        self.declares_paging, self.declares_status = dice.random() < 0.5, dice.random() < 0.5
        self.shows_keys = self.kind == "list" or dice.random() < 0.5
        self.cache = dice.choice([None, None, None, "obedient", "deaf"])
        self.envelopes = dice.choice([None, None, None, "for 404", "at random"])

        # The first is an earlier refund of the same amount, for the same order.
        others = [(f"other-{number}", "order-1", "succeeded") for number in range(dice.randint(1, 5))]
        self.before = [(known_key, "earlier-order", "succeeded"), *others]
        self.now = list(self.before)
        if self.truth != "missing":
            self.now.insert(dice.randint(1, len(self.now)), (key, "order-1", "succeeded"))
        if self.truth == "failed":
            self.before, self.now = self.now, [(*row[:2], "failed") if row[0] == key else row for row in self.now]

    @property
    def can_be_read(self):
        is_declared = self.kind == "key" or (self.kind == "list" and self.declares_paging)
        is_honest = self.cache != "deaf" and not self.envelopes
        return is_declared and is_honest and (self.truth != "failed" or self.declares_status)

    def settings(self, url):
        paths = {"list": "/", "subject": "/?subject={subject}"}
        readback = {"url": url + paths.get(self.kind, "/?subject={subject}&key={idempotency_key}")}
        if self.kind == "list":
            undeclared = {"items": self.dialect.search.get("items", "results")}
            readback["search"] = self.dialect.search if self.declares_paging else undeclared
        return {"type": "http", "readback": readback | ({"status": {}} if self.declares_status else {})}

    def __call__(self, heard):
        asks_afresh = heard.headers["Cache-Control"] == "no-cache"
        is_stale = (self.cache == "deaf" and self.dice.random() < 0.6) or (self.cache == "obedient" and not asks_afresh)
        status, body, headers = self._answer(heard.query, self.before if is_stale else self.now)
        if (self.envelopes == "for 404" and status == 404) or (
            self.envelopes == "at random" and self.dice.random() < 0.4
        ):
            status, body = 200, self.dice.choice(ERROR_ENVELOPES)(heard.query.get("key"))
        return status, body, headers | (self.dice.choice(CACHE_HEADERS) if is_stale else {})

    def _answer(self, query, rows):
        records = {
            key: RECORD
            | {"id": f"r-{key[:8]}", "subject": subject, "status": status}
            | ({"idempotency_key": key} if self.shows_keys else {})
            for key, subject, status in rows
        }
        if self.kind == "list":
            return 200, *self.dialect.page(list(records.values()), query, self.size)
        of_subject = (record for record in records.values() if record["subject"] == query["subject"])
        record = records.get(query["key"]) if self.kind == "key" else next(of_subject, None)
        return (200, record, {}) if record else (404, {}, {})


def verdict_on(attempt):
    connection = Connection.objects.get()
    try:
        sighting = proof.look_for(attempt, connection).sighting
    except CannotTell:
        return None
    return None if sighting == "absent" and not connection.proven else sighting


def test_no_destination_gets_a_false_absent_or_found(world, stub):
    known = world.verify(world.open().sent("no_response", subject="earlier-order"), True)
    attempt = Attempt.objects.get(pk=world.open().sent("no_response")["id"])
    server, verdicts = stub(), Counter()
    for number in range(DESTINATIONS):
        dice = random.Random(f"{SEED} {number}")
        server.answer = destination = Generated(dice, known["idempotency_key"], str(attempt.revision_id))
        Connection.objects.all().delete()
        settings = DestinationSettings(connector=destination.settings(server.url))
        set_destination(name="payments", settings=settings, by=None)
        true = {"paid": "found", "missing": "absent", "failed": "declined"}[destination.truth]
        # The second look leans on what the first has proved.
        for _ in range(2):
            verdict = verdict_on(attempt)
            assert verdict in ([true] if destination.can_be_read else [true, None]), (number, vars(destination))
            verdicts[verdict] += 1
    assert verdicts.keys() == {"found", "absent", "declined", None}
