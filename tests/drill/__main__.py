"""Send effects through Casekeep to a faulty ledger, on a throw-away installation, and judge what it says of them."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from tests.drill.run import Drill, Plan
from tests.support.instance import Instance
from tests.support.ledger import running_ledger


def main():
    parser = argparse.ArgumentParser(prog="scripts/drill", description=__doc__)
    parser.add_argument("--effects", type=int, default=1000, help="default: 1000")
    parser.add_argument("--seed", type=int, default=1, help="chooses each effect's faults; default: 1")
    parser.add_argument("--settle-seconds", type=int, default=20, help="raise it on a busy machine; default: 20")
    plan = Plan(**vars(parser.parse_args()))
    if plan.effects < 1 or plan.settle_seconds < 2:
        parser.error("Give at least 1 effect, and at least 2 seconds to settle.")
    # The drill flushes its broker, so it must never be given that of a real installation.
    for name in list(os.environ):
        if name in ("DATABASE_URL", "REDIS_URL") or (name.startswith("CASEKEEP_") and name != "CASEKEEP_POSTGRES_BIN"):
            del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="casekeep-drill-") as folder:
        instance = Instance(Path(folder, "home"))
        try:
            with running_ledger(Path(folder, "ledger.sqlite"), "tests.drill.destination") as ledger:
                figures = Drill(instance.start(), ledger, plan, say=lambda text: print(text, file=sys.stderr)).run()
        finally:
            instance.stop()
    for heading, counts in figures.items():
        print(heading.capitalize())
        for name, count in counts.items():
            print(f"  {name.replace('_', ' '):<28}{count:>6}")
    return any(figures["wrongs"].values())


sys.exit(main())
