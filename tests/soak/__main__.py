"""Work a throw-away installation hard while its processes are killed, and judge what is left."""

import argparse
import signal
import sys

from tests.drill.running import show, throw_away_instance
from tests.soak.fleet import Fleet
from tests.soak.plan import Plan
from tests.soak.run import Soak
from tests.support.ledger import running_ledger

EFFECTS_PER_ROUND, FEWEST_PER_ROUND = 2000, 60


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--effects", type=int, default=10_000, help="default: 10000")
    parser.add_argument("--seed", type=int, default=1, help="chooses each effect's approval and fault; default: 1")
    parser.add_argument("--rounds", type=int, help="kills of each kind of process; default: 1 for each 2000 effects")
    parser.add_argument("--plain", type=int, default=0, help="cheap cases for each with the usual mix; default: 0")
    asked = parser.parse_args()
    rounds = max(1, asked.effects // EFFECTS_PER_ROUND) if asked.rounds is None else asked.rounds
    if rounds < 1 or asked.effects < FEWEST_PER_ROUND * rounds:
        parser.error(f"Give at least 1 round, and at least {FEWEST_PER_ROUND} effects for each.")
    if asked.plain < 0:
        parser.error("Give --plain as 0 or more.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        throw_away_instance() as instance,
        running_ledger(instance.home.with_name("ledger.sqlite"), "tests.soak.destination") as ledger,
        Fleet(instance).running() as fleet,
    ):
        plan = Plan(asked.effects, asked.seed, rounds, asked.plain)
        return show(Soak(fleet, ledger, plan, say=lambda text: print(text, file=sys.stderr)).run())


sys.exit(main())
