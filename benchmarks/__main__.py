"""Measure Casekeep beside its yardsticks, on throw-away installations.

- Checkpoints and effects each have 300 shuffled rounds on one connection.
- A graph's disk is the growth of all tables and indexes.
- A brief's case has logs of 2 KB, and a checkpoint for each twenty.
- The large policy has 50 rules with tiers and conditions, and 3 caps whose window holds 1,000 or 10,000 effects.
- Pages use forty cases copied over 36 days. Erasure is timed from execution until the worker finishes.
- The inbox has 3,000 approvals and 600 other items waiting. The slower of its first page and approvals counts.
- Discovery scans notes of 500 bytes, and includes PostgreSQL's deferred index work.
- Memory is the largest resident size, sampled every 20 ms.

The modules `brief`, `graphs`, `guard`, `inbox`, `pages`, `policy`, `discovery` and `waiting` also run alone,
as in `python -m benchmarks.brief`.
"""

import argparse
import json
import sys
from contextlib import redirect_stdout

from benchmarks import (
    brief,
    calls,
    dbos_step,
    discovery,
    erasure,
    gateway,
    graphs,
    guard,
    inbox,
    memory,
    pages,
    policy,
    waiting,
)
from benchmarks.bare.server import serving
from benchmarks.report import Report, percentile_99
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.postgres import Cluster
from tests.drills.faults.running import throw_away_instance
from tests.support.database import url_of

ROUNDS, CLIENTS = 300, 8


def measure_steps(report):
    with throw_away_instance() as instance:
        instance.start()
        agent, reviewer = instance.add_agent("agent"), instance.add_user("reviewer", "reviewer")
        database = Cluster(Home(instance.home)).django_settings()
        _announce("Graphs")
        graphs.compare(report, instance, agent)
        _announce("Gateway")
        reads = gateway.measure(instance.url, agent, rounds=ROUNDS)
        report.compare("gateway_read_vs_direct", reads["gateway"], reads["direct"])
        _announce("Checkpoints and effects")
        with serving(instance) as port:
            _compare_calls(report, port, agent, reviewer)
            worker = calls.Worker(calls.Caller(port, agent), calls.Caller(port, reviewer))
            steps = dbos_step.measure(worker, url_of(database | {"NAME": "dbos"}), rounds=ROUNDS)
            report.compare("checkpoint_vs_dbos_step", steps["checkpoint"], steps["dbos"])
    _announce("Guarded calls")
    guard.compare(report)
    _announce("Waiting agents")
    waiting.compare(report)


def _compare_calls(report, port, agent, reviewer):
    alone = calls.one_client(port, agent, reviewer, rounds=ROUNDS)
    for name in ("checkpoint", "effect", "keyed_checkpoint", "keyed_effect"):
        report.compare(f"{name}_vs_bare_endpoint", alone[name], alone["bare"])
    together = calls.many_clients(port, agent, reviewer, clients=CLIENTS, calls=ROUNDS)
    (ours, our_rate), (bare, bare_rate) = together["checkpoint"], together["bare"]
    report.compare(f"throughput_with_{CLIENTS}_clients", [our_rate], [bare_rate], "a second")
    report.compare(f"p99_with_{CLIENTS}_clients", [percentile_99(ours)], [percentile_99(bare)])


def measure_growth(report, *, small):
    large = 10 * small
    report.sizes = {"cases": [small, large], "descendants": [small, large], "cap history": [small // 10, small]}
    _announce("Policy")
    policy.compare(report, history=small // 10)
    _announce("Briefs")
    brief.compare(report)
    _announce("Pages")
    pages.compare(report, small=small)
    _announce("Inbox")
    inbox.compare(report)
    _announce("Discovery")
    discovery.compare(report, small=small // 10)
    _announce("Erasure")
    erased = erasure.measure(small, large, rounds=3)
    report.compare("erasure_at_10x", erased["large"], erased["small"], "s")
    report.memory["erasure"] = erased["worker_MB"]


def _announce(part):
    print(f"{part}...", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--quick", action="store_true", help="a tenth of the cases and descendants, and no memory runs")
    parser.add_argument("--json", action="store_true", help="print one JSON object, and nothing else")
    options, report = parser.parse_args(), Report()
    with redirect_stdout(sys.stderr):
        measure_steps(report)
        measure_growth(report, small=1000 if options.quick else 10_000)
        if not options.quick:
            _announce("Memory")
            report.memory |= memory.measure()
    print(json.dumps(report.as_json(), indent=2) if options.json else "\n".join(report.lines()))


if __name__ == "__main__":
    main()
