"""Replays runs of writes against a running Casekeep and a ledger, killing workers on the way."""

import json
import random
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path

from tests.support.instance import eventually

KILL_POINTS = ("before_send", "after_commit", "before_report")
SEND_SECONDS, SETTLE_SECONDS, RUNS_AT_ONCE = 3, 1, 8
# No site-packages, and none of this folder's modules.
WORKER = [sys.executable, "-I", "-S", Path(__file__).with_name("worker.py")]


@dataclass
class Write:
    key: str
    reference: str
    effect: dict
    # What the destination answers, if it rejects this write.
    rejection: str | None
    # The run has already made this very write, and means to make it again.
    repeat: bool


def writes_of(run, calls):
    """`calls` are (action, subject, arguments, rejection)."""
    writes = []
    for number, (action, subject, arguments, rejection) in enumerate(calls, 1):
        effect = {"action": action, "subject": subject, "arguments": arguments}
        repeat = any(earlier.effect == effect and not earlier.rejection for earlier in writes)
        writes.append(Write(f"write-{number}", f"{run}.{number}", effect, rejection, repeat))
    return writes


def seeded_kills(writes, count, seed):
    """Where the first worker to get there dies, as (reference, point)."""
    chosen = random.Random(seed).sample(writes, count)
    return {(write.reference, point) for write, point in zip(chosen, cycle(KILL_POINTS))}


def ok(response):
    assert response.is_success, (response.url, response.text)
    return response.json()


class Replay:
    def __init__(self, instance, ledger):
        self.instance, self.ledger = instance, ledger
        self.kills_left, self.reconciled = set(), {}
        with ThreadPoolExecutor() as pool:
            agents = pool.map(instance.add_agent, ["first", "substitute"])
            self.reviewer = instance.api(instance.add_user("reviewer", "reviewer", "admin"))
            self.agents = list(agents)
        self.opener = instance.api(self.agents[0])

    def play(self, runs, kills):
        """Take each run's case from opening to closing, and return their recovery records by run."""
        writes = [write for run in runs.values() for write in run]
        timing = {"send_seconds": SEND_SECONDS, "settle_seconds": SETTLE_SECONDS}
        ok(self.reviewer.put("/destinations/airline", json=timing))
        # On a busy machine a permission can run out before it is used, which spends a retry.
        actions = {write.effect["action"]: {"retries": 50} for write in writes}
        ok(self.reviewer.put("/workflows/airline", json={"actions": actions}))
        self.ledger.reject({write.reference: write.rejection for write in writes if write.rejection})
        self.kills_left = set(kills)
        with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
            return dict(zip(runs, pool.map(self._play_run, runs, runs.values()), strict=True))

    def _play_run(self, run, writes):
        outcomes = [{"key": write.key, "description": write.effect["action"]} for write in writes]
        asked = {"workflow": "airline", "objective": f"Replay {run}.", "environment": run, "outcomes": outcomes}
        case = ok(self.opener.post("/cases", json=asked))["id"]
        for deaths, token in enumerate(cycle(self.agents)):
            status = self._work(case, writes, token, takeover=deaths > 0)
            if status != -signal.SIGKILL:
                break
        assert status == 0, f"the worker of {run} failed"
        return ok(self.reviewer.get(f"/cases/{case}"))

    def _work(self, case, writes, token, *, takeover):
        orders = {
            "api": f"{self.instance.url}/api/v1",
            "token": token,
            "ledger": self.ledger.url,
            "case": case,
            # Only the destination knows what it will reject.
            "writes": [{name: asdict(write)[name] for name in ("key", "reference", "effect")} for write in writes],
            "takeover": takeover,
            "send_seconds": SEND_SECONDS,
        }
        by_key = {write.key: write for write in writes}
        with subprocess.Popen(WORKER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as worker:
            print(json.dumps(orders), file=worker.stdin, flush=True)
            for said in map(json.loads, worker.stdout):
                write, event = by_key[said["key"]], said["event"]
                if (write.reference, event) in self.kills_left:
                    self.kills_left.remove((write.reference, event))
                    worker.kill()
                    return worker.wait()
                if event == "approve":
                    self._approve(write, said["proposal"])
                elif event == "reconcile":
                    assert {blocker["code"] for blocker in said["blockers"]} <= {"effect_in_flight", "effect_unknown"}
                    self._reconcile(write, said["attempt"])
                print(file=worker.stdin, flush=True)
        return worker.returncode

    def _approve(self, write, proposal):
        decision = {"revision": proposal["revision"], "allow_repeat": write.repeat}
        ok(self.reviewer.post(f"/proposals/{proposal['id']}/approve", json=decision))

    def _reconcile(self, write, attempt):
        path = f"/attempts/{attempt}"

        def look():
            entries = self.ledger.entries(reference=write.reference)
            seen = {"found": True, "observed": entries[0]["effect"]} if entries else {"found": False}
            status = ok(self.reviewer.post(f"{path}/verify", json={"evidence": "The ledger.", **seen}))["status"]
            self.reconciled[write.reference] = status
            return status in ("succeeded", "failed")

        # The first look does not wait for the quiet period. Casekeep must be the one to insist on it.
        if not look():
            quiet_until = ok(self.reviewer.get(path))["quiet_until"]
            eventually(lambda: is_past(quiet_until), "the quiet period")
            assert look()


def is_past(moment):
    return datetime.fromisoformat(moment) < datetime.now(UTC)
