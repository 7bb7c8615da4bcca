"""A guarded call that needs no approval, through the Python client with its defaults.

Each round makes a case's first call, a late call in a long case, and a `PostgresSaver` step with 2 KB of state.
"""

import argparse
import random
import time
from contextlib import ExitStack
from functools import partial
from uuid import uuid4

from benchmarks import graphs
from benchmarks.calls import Caller
from benchmarks.pages import database_of
from benchmarks.policy import ONE_RULE
from benchmarks.report import Report
from benchmarks.web import web_server
from casekeep_client import Client
from casekeep_client.connections import Connections
from tests.drills.faults.running import throw_away_instance

LATE, ROUNDS = 150, 40
WORKFLOW = "guarded"


class CountedConnections(Connections):
    requests = 0

    def send(self, request):
        # The lease is renewed every minute by another thread, whatever is being called.
        self.requests += not request.url.path.endswith("/heartbeat")
        return super().send(request)


def compare(report, *, late=LATE, rounds=ROUNDS):
    """The late calls are the `late`th and those after it, in one case."""
    with throw_away_instance() as instance, database_of(instance) as database:
        agent, admin = instance.add_agent("agent"), instance.add_user("admin", "admin")
        with web_server(instance.env) as port, Client(f"http://127.0.0.1:{port}", agent) as client:
            Caller(port, admin).put(f"workflows/{WORKFLOW}", ONE_RULE)
            seconds, requests = _measure(client, database, late, rounds)
    report.compare("guarded_call_requests", [max(requests)], [1], "requests")
    report.compare("guarded_call_vs_postgres_saver", seconds["first"], seconds["step"])
    report.compare("late_call_vs_first", seconds["late"], seconds["first"])


def _measure(client, database, late, rounds):
    connections = client.transport.connections = CountedConnections()
    seconds, requests, rng = {"first": [], "late": [], "step": []}, [], random.Random(1)

    def call(case):
        before, order = connections.requests, f"order-{uuid4()}"
        assert case.guard(refund, destination="shop", subject="order", currency="USD", outcome=order)(order, 40).called
        requests.append(connections.requests - before)

    with ExitStack() as stack:
        step = stack.enter_context(graphs.postgres_saver_steps(database, rounds))
        long_case = stack.enter_context(_new_case(client))
        for _ in range(late - 1):
            call(long_case)
        for _ in range(rounds):
            with _new_case(client) as case:
                turns = {"first": partial(call, case), "late": partial(call, long_case), "step": step}
                for name in rng.sample(list(turns), len(turns)):
                    began = time.perf_counter()
                    turns[name]()
                    seconds[name].append(time.perf_counter() - began)
    return seconds, requests


def refund(order, amount):
    return {"id": order}


def _new_case(client):
    return client.case(WORKFLOW, reference=uuid4(), objective="Refund these orders.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.guard", description=__doc__)
    parser.add_argument("--late", type=int, default=LATE, help=f"the number of the first late call; default: {LATE}")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help=f"default: {ROUNDS}")
    options = parser.parse_args()
    if options.late < 2 or options.rounds < 1 or options.late + options.rounds > 201:
        parser.error("Give a late call from 2 on, and at least 1 round. A case holds 200 outcomes in all.")
    compare(Report(), **vars(options))
