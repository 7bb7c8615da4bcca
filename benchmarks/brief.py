"""A brief of a case with 100 records, and of one with 1,000. `python -m benchmarks.brief` measures it alone."""

import random
import time
from functools import partial

import httpx

from benchmarks.calls import WARM_UP, WORDS, Caller
from benchmarks.pages import database_of
from benchmarks.report import Report
from benchmarks.web import web_server
from tests.drills.faults.running import throw_away_instance

SMALL, LARGE, ROUNDS = 100, 1000, 100
PINNED = "Never restart the primary."


def compare(report):
    """Every round reads each brief once, in a new order."""
    with throw_away_instance() as instance, database_of(instance):
        token = instance.add_agent("agent")
        with web_server(instance.env) as port:
            cases = {size: _open_case(Caller(port, token), size) for size in (SMALL, LARGE)}
            seconds, rng = {size: [] for size in cases}, random.Random(1)
            connect = partial(httpx.Client, base_url=f"http://127.0.0.1:{port}/api/v1", trust_env=False)
            with connect(headers={"Authorization": f"Bearer {token}"}) as client:
                for _ in range(WARM_UP + ROUNDS):
                    for size in rng.sample(list(cases), len(cases)):
                        seconds[size].append(_read(client, cases[size], size))
    report.compare("brief_at_10x", seconds[LARGE][WARM_UP:], seconds[SMALL][WARM_UP:])


def _open_case(agent, records):
    """Its oldest record is pinned, and the others are logs of 2 KB. A checkpoint follows each twenty."""
    outcomes = [{"key": "cause", "description": "Find the cause."}]
    case = agent.post("cases", {"workflow": "incidents", "objective": "End the outage.", "outcomes": outcomes})["id"]
    lease, rng = agent.post(f"cases/{case}/resume", {})["lease"]["token"], random.Random(1)
    keep = partial(agent.post, f"cases/{case}/records")
    keep({"kind": "note", "lifetime": "workflow", "content": PINNED, "pinned": True})
    for number in range(1, records):
        keep({"kind": "log", "lifetime": "workflow", "content": " ".join(rng.choices(WORDS, k=300))})
        if number % 20 == 0:
            stated = {"state": "reading", "summary": f"Read {number} logs.", "open_questions": ["Why now?"]}
            agent.post(f"cases/{case}/checkpoints", {"lease": lease, **stated})
    return case


def _read(client, case, records):
    began = time.perf_counter()
    response = client.get(f"/cases/{case}/brief")
    seconds, brief = time.perf_counter() - began, response.raise_for_status().json()
    shown = sum(item["kind"] in ("record", "pinned_record") for item in brief["items"])
    assert PINNED in brief["text"]
    assert brief["omitted"] == [{"kind": "record", "count": records - shown}]
    return seconds


if __name__ == "__main__":
    compare(Report())
