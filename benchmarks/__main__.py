"""Measure Casekeep beside its yardsticks, on throw-away installations."""

import argparse
import json
import sys
from contextlib import redirect_stdout

from benchmarks import calls, dbos_step, erasure, graphs, memory, pages
from benchmarks.bare.server import serving
from benchmarks.report import Report, percentile_99
from casekeep.embedded.home import Home
from casekeep.embedded.postgres import Cluster
from tests.drill.running import throw_away_instance
from tests.support.database import url_of

ROUNDS, CLIENTS, GRAPH_STEPS = 300, 8, 400


def measure_steps(report):
    with throw_away_instance() as instance:
        instance.start()
        agent, reviewer = instance.add_agent("agent"), instance.add_user("reviewer", "reviewer")
        database = Cluster(Home(instance.home)).django_settings()
        _say("Graphs")
        _compare_graphs(report, graphs.measure(instance.url, agent, url_of(database), GRAPH_STEPS))
        _say("Checkpoints and effects")
        with serving(instance) as port:
            _compare_calls(report, port, agent, reviewer)
            worker = calls.Worker(calls.Caller(port, agent), calls.Caller(port, reviewer))
            steps = dbos_step.measure(worker, url_of(database | {"NAME": "dbos"}), rounds=ROUNDS)
            report.compare("checkpoint_vs_dbos_step", steps["checkpoint"], steps["dbos"])


def _compare_graphs(report, runs):
    for graph, name in (("growing", "langgraph"), ("small", "small_graph"), ("delta", "delta_graph")):
        ours, theirs = runs[graph]["casekeep"], runs[graph]["postgres"]
        report.compare(f"{name}_bytes_vs_postgres_saver", [ours["bytes"]], [theirs["bytes"]], "MB")
        report.compare(f"{name}_step_vs_postgres_saver", ours["step_seconds"], theirs["step_seconds"])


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
    report.sizes = {"cases": [small, large], "descendants": [small, large]}
    _say("Pages")
    timed = pages.measure(small, large, rounds=40)
    for name, seconds in timed.items():
        report.compare(f"page: {name}", seconds["large"], seconds["small"])
    report.take_worst("page_at_10x", among=[f"page: {name}" for name in timed])
    _say("Erasure")
    erased = erasure.measure(small, large, rounds=3)
    report.compare("erasure_at_10x", erased["large"], erased["small"], "s")
    report.memory["erasure"] = erased["worker_MB"]


def _say(part):
    print(f"{part}...", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the cases and descendants, and no memory runs")
    parser.add_argument("--json", action="store_true", help="print one JSON object, and nothing else")
    asked, report = parser.parse_args(), Report()
    with redirect_stdout(sys.stderr):
        measure_steps(report)
        measure_growth(report, small=1000 if asked.quick else 10_000)
        if not asked.quick:
            _say("Memory")
            report.memory |= memory.measure(1)
    print(json.dumps(report.as_json(), indent=2) if asked.json else "\n".join(report.lines()))


if __name__ == "__main__":
    main()
