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
    chance, outcomes = random.Random(1), [{"key": "report", "description": "Write the report."}]
    with Stage() as stage:
        work = Work(stage, "writer", workflow="research", owner=None, objective="Read it all.", outcomes=outcomes)
        for _ in range(checkpoints):
            # One wide character makes Python keep all the text around it in four bytes for each.
            summary = "Read 📚"
            # Each step moves the stage's clock on, and this puts it back.
            with Stage() as work.stage:
                work.checkpoint("reading", summary, data={"notes": " ".join(chance.choices(WORDS, k=size // 5))[:size]})
    print(work.id)
