"""One long case, made through the real actions. It runs inside Casekeep."""

import random

from django.db import connection

from benchmarks.calls import WORDS
from casekeep.demo.stage import Stage, Work
from core.actions.actors import Access, add_agent


def make(checkpoints, size):
    """Prints its identifier."""
    add_agent(name="writer", access=Access(), by=None)
    connection.cursor().execute("SET synchronous_commit = off")
    rng, outcomes = random.Random(1), [{"key": "report", "description": "Write the report."}]
    with Stage() as stage:
        work = Work(stage, "writer", workflow="research", owner=None, objective="Read it all.", outcomes=outcomes)
        for _ in range(checkpoints):
            # Each step moves the stage's clock on, and this puts it back.
            with Stage() as work.stage:
                # One wide character makes Python use four bytes for each character of the text around it.
                work.checkpoint("reading", "Read 📚", data={"notes": " ".join(rng.choices(WORDS, k=size // 5))[:size]})
    print(work.id)
