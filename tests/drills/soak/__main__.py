"""Work a throw-away installation hard while its processes are killed, and judge what is left.

It compares acknowledged writes with the database, and sends with approvals. It looks for marked content in the
database and logs, and checks the chains, backlog and server errors.
"""

import argparse
import os
import signal
import sys
from contextlib import ExitStack

from tests.drills.faults.running import show, throw_away_instance
from tests.drills.soak.fleet import Fleet
from tests.drills.soak.hosts.fleet import HOSTS, Hosts, lacking
from tests.drills.soak.hosts.network import CLIENTS, Network
from tests.drills.soak.hosts.run import HostsSoak
from tests.drills.soak.plan import Plan
from tests.drills.soak.run import Soak
from tests.support import instance as instances
from tests.support.ledger import LOOPBACK, running_ledger

EFFECTS_PER_ROUND, MIN_PER_ROUND = 2000, 60
# Long enough for a machine that is busy with other work.
SEND_SECONDS, STALL_SECONDS = 20, 600


def main():
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--effects", type=int, default=10_000, help="default: 10000")
    parser.add_argument("--seed", type=int, default=1, help="chooses each effect's approval and fault; default: 1")
    parser.add_argument("--rounds", type=int, help="kills of each kind of process; default: 1 for each 2000 effects")
    parser.add_argument("--plain", type=int, default=0, help="cheap cases for each with the usual mix; default: 0")
    parser.add_argument(
        "--hosts",
        action="store_true",
        help="on separate hosts, behind PgBouncer, with a link cut and a standby promoted in each round; needs root",
    )
    asked = parser.parse_args()
    rounds = max(1, asked.effects // EFFECTS_PER_ROUND) if asked.rounds is None else asked.rounds
    if rounds < 1 or asked.effects < MIN_PER_ROUND * rounds:
        parser.error(f"Give at least 1 round, and at least {MIN_PER_ROUND} effects for each.")
    if asked.plain < 0:
        parser.error("Give --plain as 0 or more.")
    if asked.hosts and (needs := lacking()):
        parser.error(f"--hosts needs {' and '.join(needs)}.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    instances.TIMEOUT_SECONDS = STALL_SECONDS
    with ExitStack() as stack:
        instance = stack.enter_context(throw_away_instance())
        if asked.hosts:
            # The clients have no way to a proxy.
            os.environ["NO_PROXY"] = os.environ["no_proxy"] = "*"
            network = stack.enter_context(Network(HOSTS).running())
            soak, fleet, here = HostsSoak, Hosts(instance, network), network.addresses[CLIENTS]
        else:
            soak, fleet, here = Soak, Fleet(instance), LOOPBACK
        book = instance.home.with_name("ledger.sqlite")
        ledger = stack.enter_context(running_ledger(book, "tests.drills.soak.destination", here))
        stack.enter_context(fleet.running())
        plan = Plan(
            asked.effects, asked.seed, rounds, asked.plain, send_seconds=SEND_SECONDS, stall_seconds=STALL_SECONDS
        )
        return show(soak(fleet, ledger, plan, say=lambda text: print(text, file=sys.stderr)).run())


sys.exit(main())
