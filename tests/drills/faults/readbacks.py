"""The ways in which the ledger is read back. Each is a destination of its own, and all but the first mislead."""

import random
from itertools import cycle

from tests.support.paged_lists import DIALECTS
from tests.support.unreliable import CACHE_HEADERS, ERROR_ENVELOPES

DIRECT = ("ledger", "cached", "enveloped")
EFFECTS_PER_DESTINATION = 6
PAGE_SIZE = 2
# They come first in every list, so that the effect is never on the first page.
EARLIER_RECORDS = [{"id": f"earlier-{number}", "idempotency_key": f"earlier-{number}"} for number in range(3)]


def assign(subjects, seed):
    """Each subject's destination. A longer run has room for more kinds of paging."""
    lists = [f"list-{number}" for number in range(len(DIALECTS))]
    random.Random(seed).shuffle(lists)
    names = [*DIRECT, *lists][: max(len(subjects) // EFFECTS_PER_DESTINATION, 1)]
    return dict(zip(subjects, cycle(names)))


def settings(name, url, *, declares_paging):
    if name in DIRECT:
        return {"url": f"{url}/read/{name}?key={{idempotency_key}}"}
    search = _dialect(name).search
    undeclared = {"items": search.get("items", "results")}
    return {"url": f"{url}/read/{name}/{{subject}}", "search": search if declares_paging else undeclared}


def answer(server, path, query):
    """The status, body and headers for `/read/NAME`, or for `/read/NAME/SUBJECT` if it is a list."""
    name, _, subject = path.removeprefix("/read/").partition("/")
    if name not in DIRECT:
        found = [(key, server.read(key)) for key in server.keys_of[subject]]
        records = [effect | {"id": key, "idempotency_key": key} for key, effect in found if effect]
        return 200, *_dialect(name).page([*EARLIER_RECORDS, *records], query, PAGE_SIZE)
    reads = server.count_read(query["key"])
    # Every other answer misleads, beginning with the first, so that even the shortest run meets each kind.
    if name != "ledger" and server.plan["misleads"] and reads % 2:
        server.count(f"{name}_answers")
        rng = random.Random(f"{server.plan['seed']} {query['key']} {reads}")
        if name == "cached":
            return 404, {}, rng.choice(CACHE_HEADERS)
        return 200, rng.choice(ERROR_ENVELOPES)(query["key"]), {}
    effect = server.read(query["key"])
    return 200 if effect else 404, effect or {}, {}


def _dialect(name):
    return list(DIALECTS.values())[int(name.removeprefix("list-"))]
