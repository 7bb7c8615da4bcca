"""Kill real workers after the destination commits, under LangGraph, DBOS and Casekeep, and count the duplicates."""

import argparse
import json
import sys
from dataclasses import asdict
from importlib.metadata import version

from benchmarks.duplicates.trials import CASEKEEP, SYSTEMS, Comparison, Row, TrialFailed
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.postgres import Cluster
from tests.drills.faults.running import throw_away_instance
from tests.support.database import url_of
from tests.support.ledger import running_ledger

PEERS = ("langgraph", "langgraph-checkpoint-postgres", "dbos")
LINE = "{:<30}{:<18}{:>7}{:>10}{:>9}{:>12}"


def measure(trials: int) -> list[Row]:
    with (
        throw_away_instance() as instance,
        running_ledger(instance.home.with_name("ledger.sqlite"), f"{__package__}.destination") as ledger,
    ):
        instance.start()
        with instance.connect() as session:
            session.autocommit = True
            session.execute("CREATE DATABASE peers")
        comparison = Comparison(
            ledger,
            peer_database=url_of(Cluster(Home(instance.home)).django_settings() | {"NAME": "peers"}),
            url=instance.url,
            agent_token=instance.add_agent("agent"),
            admin_token=instance.add_user("admin", "admin"),
        )
        rows = []
        for system in SYSTEMS:
            print(f"Killing workers under {system.name}", file=sys.stderr)
            rows.append(comparison.measure(system, trials))
        return rows


def show(rows: list[Row], versions: dict[str, str]) -> None:
    print(LINE.format("system", "idempotency keys", "kills", "finished", "entries", "duplicates"))
    for row in rows:
        keys = "honoured" if row.destination_honours_keys else "ignored"
        print(LINE.format(row.system, keys, row.trials, row.finished, row.entries, row.duplicates))
    print(", ".join(f"{name} {number}" for name, number in versions.items()))


def main() -> bool:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    parser.add_argument("--trials", type=int, default=10, help="kills for each system; default: 10")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    options = parser.parse_args()
    if options.trials < 1:
        parser.error("Give --trials a number of 1 or more.")
    try:
        rows = measure(options.trials)
    except TrialFailed as failure:
        sys.exit(str(failure))
    versions = {name: version(name) for name in PEERS}
    if options.json:
        print(json.dumps({"rows": [asdict(row) for row in rows], "versions": versions}, indent=2))
    else:
        show(rows, versions)
    return any(row.duplicates or row.finished < row.trials for row in rows if row.system == CASEKEEP.name)


sys.exit(main())
