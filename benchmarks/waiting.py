"""The processor time that the server spends on agents that wait for approval, and how soon each goes on after it.

Each agent has a token and a Python client of its own, with the defaults. The web server, the worker, beat, PostgreSQL
and Redis are all counted, with what they use when idle, for a minute after all have settled down to wait. They are then
approved four at a time.
"""

import argparse
import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from threading import Thread
from urllib.parse import urlsplit

import psutil

from benchmarks.calls import Caller
from benchmarks.report import Report
from casekeep.operations.embedded.home import Home
from casekeep_client import ApprovalPending, Client
from casekeep_client.feed import HOLD_SECONDS
from casekeep_client.session import HEARTBEAT_SECONDS
from tests.drills.faults.running import throw_away_instance

AGENTS, REVIEWERS = 200, 4
MAX_DELAY_SECONDS = 3

_ADD_AGENTS = """
from core.actions import actors, tokens
for number in range({}):
    agent = actors.add_agent(name=f"agent-{{number}}", access=actors.Access(), by=None)
    print(tokens.issue_token(actor=agent, by=None)[1])
"""


class Agent:
    """Proposes a refund, and waits in a thread until it may pay."""

    def __init__(self, url, token, order):
        self._proposal, self._paid_at = Future(), Future()
        self.thread = Thread(target=self._work, args=[url, token, order], daemon=True)
        self.thread.start()
        self._proposal.result()

    def approve(self, reviewer):
        """Returns the seconds from sending the approval until the agent's own function runs."""
        assert not self._paid_at.done(), f"An agent stopped waiting: {self._paid_at.exception() or 'it paid'}"
        began = time.monotonic()
        reviewer.post(f"proposals/{self._proposal.result().id}/approve", {"revision": 1})
        return self._paid_at.result(timeout=60) - began

    def _work(self, url, token, order):
        def refund(order, amount):
            self._paid_at.set_result(time.monotonic())
            return {"id": order}

        options = {"destination": "shop", "subject": "order", "currency": "USD"}
        try:
            with Client(url, token) as client, client.case("returns", reference=order, objective="Refund.") as case:
                try:
                    case.guard(refund, **options)(order, 40)
                except ApprovalPending as pending:
                    self._proposal.set_result(pending.proposal)
                case.guard(refund, **options, wait=math.inf)(order, 40)
        except Exception as error:
            for future in (self._proposal, self._paid_at):
                if not future.done():
                    future.set_exception(error)


def compare(report, *, agents=AGENTS):
    with throw_away_instance() as instance:
        instance.start()
        reviewer = instance.add_user("reviewer", "reviewer")
        tokens = instance.run("shell", "--no-imports", "--command", _ADD_AGENTS.format(agents)).stdout.split()
        waiting = _start(instance.url, tokens)
        # Each reads its outcome once more, after the worker has first seen its proposal.
        time.sleep(max(HOLD_SECONDS))
        used, began = _processor_seconds(instance), time.monotonic()
        # In this time, each lease is renewed once.
        time.sleep(HEARTBEAT_SECONDS)
        used, elapsed = _processor_seconds(instance) - used, time.monotonic() - began
        delays = _approve(waiting, urlsplit(instance.url).port, reviewer)
    late = [delay for delay in delays if delay > MAX_DELAY_SECONDS]
    assert not late, f"{len(late)} of {agents} agents went on late: up to {max(late):.1f} s after their approval."
    report.compare("waiting_agents_cores", [used], [elapsed], "s")
    report.compare("slowest_after_approval_vs_usual", [max(delays)], delays)


def _start(url, tokens):
    """They begin evenly over the time that a request is held, so that any minute has its share of requests."""
    began, agents = time.monotonic(), []
    for number, token in enumerate(tokens):
        time.sleep(max(began + number / len(tokens) * min(HOLD_SECONDS) - time.monotonic(), 0))
        agents.append(Agent(url, token, f"order-{number}"))
    return agents


def _approve(agents, port, token):
    def review(share):
        reviewer = Caller(port, token)
        return [agent.approve(reviewer) for agent in agents[share::REVIEWERS]]

    with ThreadPoolExecutor(REVIEWERS) as pool:
        delays = [delay for share in pool.map(review, range(REVIEWERS)) for delay in share]
    for agent in agents:
        agent.thread.join()
    return delays


def _processor_seconds(instance):
    """A process that has ended is counted in its parent's time for children."""
    postgres = int((Home(instance.home).database / "postmaster.pid").read_text().split()[0])
    roots, total = [psutil.Process(instance.process.pid), psutil.Process(postgres)], 0
    for process in {each for root in roots for each in (root, *root.children(recursive=True))}:
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.waiting", description=__doc__)
    parser.add_argument("--agents", type=int, default=AGENTS, help=f"default: {AGENTS}")
    options = parser.parse_args()
    if options.agents < 1:
        parser.error("Give at least 1 agent.")
    compare(Report(), agents=options.agents)
