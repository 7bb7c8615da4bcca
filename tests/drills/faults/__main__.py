"""Send effects through Casekeep to a faulty ledger, on a throw-away installation, and judge what it says of them.

The seed chooses the faults of each effect's first three transmissions, and a quarter of the commits send repeated,
shuffled callbacks. With `--observe`, the policy would stop every effect and is only observed, and the agent also asks
again for effects that it is not offered.
"""

import argparse
import sys

from tests.drills.faults.run import Drill, Plan
from tests.drills.faults.running import show, throw_away_instance
from tests.support.ledger import running_ledger


def main():
    parser = argparse.ArgumentParser(prog="scripts/drill", description=__doc__)
    parser.add_argument("--effects", type=int, default=1000, help="default: 1000")
    parser.add_argument("--seed", type=int, default=1, help="chooses each effect's faults; default: 1")
    parser.add_argument("--settle-seconds", type=int, default=20, help="raise it on a busy machine; default: 20")
    parser.add_argument("--observe", action="store_true", help="observe a policy that would stop every effect")
    plan = Plan(**vars(parser.parse_args()))
    if plan.effects < 1 or plan.settle_seconds < 2:
        parser.error("Give at least 1 effect, and at least 2 seconds to settle.")
    with (
        throw_away_instance() as instance,
        running_ledger(instance.home.with_name("ledger.sqlite"), "tests.drills.faults.destination") as ledger,
    ):
        return show(Drill(instance.start(), ledger, plan, say=lambda text: print(text, file=sys.stderr)).run())


sys.exit(main())
