"""What a soak will do. It all follows from the seed."""

import random
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice

from tests.drills.faults.destination import BEHAVIOURS

PER_CASE, ERASE_EVERY = 5, 8
# Casekeep sends to the first. Agents send to the others, and only at the last can a connector settle a doubt.
BROKERED, GUARDED, READ_BACK = "brokered", "guarded", "read-back"
# The actions, by which policy and reviewers tell the effects apart.
FREE, APPROVED, REFUSED = "credit", "refund", "write_off"
ACTIONS = (FREE, FREE, FREE, APPROVED)
EFFECTS_PER_FAULT, CASES_PER_REFUSAL = 10, 4


@dataclass(frozen=True)
class Order:
    subject: str
    action: str
    destination: str
    # What its first transmission meets.
    behaviour: str
    # Whether it is proposed and then dispatched, and not both in one request.
    in_steps: bool = False


@dataclass(frozen=True)
class Task:
    """One case. Each piece of its content has a marker, by which it is looked for afterwards."""

    number: int
    orders: list[Order]

    @property
    def person(self):
        return f"user:{self.marker('person')}"

    @property
    def is_erased(self):
        return self.number % ERASE_EVERY == 1

    def marker(self, piece):
        return f"marker{self.number}x{piece}"


@dataclass(frozen=True)
class Plan:
    effects: int
    seed: int = 1
    # How many times each kind of process is killed.
    rounds: int = 1
    # For each case with the usual mix, how many have only guarded effects that need no approval and meet no fault.
    plain: int = 0
    send_seconds: int = 8
    settle_seconds: int = 4
    # For how long nothing may move before the run is given up.
    stall_seconds: int = 120

    @cached_property
    def tasks(self):
        """What reviewers will refuse is extra, so that `effects` is the number that must reach the ledger."""
        rng = random.Random(self.seed)

        def dealt(deck):
            hand = list(islice(cycle(deck), self.effects))
            rng.shuffle(hand)
            return hand

        faults = [behaviour for behaviour in BEHAVIOURS if behaviour != "answered"]
        behaviours = [each for fault in faults for each in (fault, *["answered"] * (EFFECTS_PER_FAULT - 1))]
        drawn = zip(
            dealt(ACTIONS), cycle([BROKERED, GUARDED, GUARDED, BROKERED, GUARDED]), dealt(behaviours), strict=False
        )
        orders = [
            Order(
                f"{to}-{number}",
                action,
                READ_BACK if to == GUARDED and behaviour != "answered" else to,
                behaviour,
                in_steps=number % 2 == 1,
            )
            for number, (action, to, behaviour) in enumerate(drawn)
        ]
        for number in range(len(orders)):
            if number // PER_CASE % (self.plain + 1):
                orders[number] = Order(f"{GUARDED}-{number}", FREE, GUARDED, "answered")
        tasks = [Task(number, orders[at : at + PER_CASE]) for number, at in enumerate(range(0, len(orders), PER_CASE))]
        for task, to in zip(tasks[:: CASES_PER_REFUSAL * (self.plain + 1)], cycle([BROKERED, GUARDED]), strict=False):
            task.orders.append(Order(f"{to}-refused-{task.number}", REFUSED, to, "answered"))
        return tasks

    @property
    def orders(self):
        return [order for task in self.tasks for order in task.orders]
