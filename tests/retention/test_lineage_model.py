"""Random lineage graphs, changed at random, beside the reference model."""

import math
from contextlib import ExitStack
from datetime import timedelta

from django.db import transaction
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from core.db import clock
from retention.actions import destruction, propagation
from retention.models import Destruction, PrivacyRequest, Record
from retention.queries.access import Reader
from tests.retention.model import Note, Store

PEOPLE = ["user:a", "user:b", "user:c"]
PERIODS = {"short": 10, "long": 30, "workflow": math.inf}
MOVES = [*["derive"] * 3, "correct", "correct", "supersede", "redact", "request", "hold", "release", "wait", "run_jobs"]


class Walk:
    def __init__(self, world, cases, random, shifts):
        self.world, self.cases, self.random, self.shifts, self.model = world, cases, random, shifts, Store()

    def derive(self):
        random, model = self.random, self.model
        pool = model.notes if random.random() < 0.2 else list(filter(model.serves, model.notes))
        parents = random.sample(pool, min(len(pool), random.choice([0, 1, 1, 2, 3])))
        kind = random.choice(["summary", "summary", "note"]) if parents else "note"
        case, code = random.randrange(len(self.cases)), random.choice(list(PERIODS))
        named = [each for each in PEOPLE if random.random() < 0.12 and each not in model.erased | model.restricted]
        allowed = all(map(model.serves, parents))
        fields = {"kind": kind, "parents": [each.id for each in parents], "subjects": named, "retention_class": code}
        reply = self.cases[case].record("A note.", 201 if allowed else 410, **fields)
        if allowed:
            model.add(Note(reply["id"], case, parents, set(named), model.day + PERIODS[code], kind == "summary"))

    def correct(self, verb="correct", how="corrected"):
        note = self.random.choice(self.model.notes)
        expected = 410 if not self.model.serves(note) else 409 if note.replaced else 201
        reply = self.world.privacy.post(f"/records/{note.id}/{verb}", expected, reason="Wrong.", content="New.")
        if expected == 201:
            self.model.replace(note, reply["id"], how)
            while propagation.spread_staleness():
                pass

    def supersede(self):
        self.correct("supersede", "superseded")

    def redact(self):
        note = self.random.choice(self.model.notes)
        self.world.privacy.post(f"/records/{note.id}/redact", reason="Not ours.")
        self.model.redact(note)

    def request(self):
        person, kind = self.random.choice(PEOPLE), self.random.choice(["erasure", "erasure", "restriction"])
        self.world.request(kind, person)
        (self.model.erased if kind == "erasure" else self.model.restricted).add(person)

    def hold(self):
        target = self.random.choice([*PEOPLE, *range(len(self.cases))])
        covers = {"subject": target} if target in PEOPLE else {"case": self.cases[target].id}
        self.model.holds[self.world.privacy.post("/holds", reason="A claim.", **covers)["id"]] = target

    def release(self):
        if self.model.holds:
            self.world.privacy.post(f"/holds/{self.model.holds.popitem()[0]}/release", reason="Settled.")

    def wait(self):
        self.shifts.enter_context(clock.shifted(timedelta(days=11)))
        self.model.day += 11

    def run_jobs(self):
        self.world.run("expiry", "propagation")
        self.model.run_jobs()

    def compare(self):
        reader = Reader(self.world.privacy.actor, clock.now())
        readings = reader.read_all(Record.objects.filter(pk__in=[note.id for note in self.model.notes]))
        listed = set(reader.readable().values_list("pk", flat=True))
        found = {
            str(id): (not each.withheld, id in listed, each.record.status, each.record.body is None)
            for id, each in readings.items()
        }
        serves = self.model.serves
        assert found == {n.id: (serves(n), serves(n), n.status(), n.destroyed) for n in self.model.notes}


def test_the_store_agrees_with_the_model_on_what_is_served_stale_kept_and_erased(world, monkeypatch):
    for module in (destruction, propagation):
        monkeypatch.setattr(module, "BATCH", 4)
    for code in ("short", "long"):
        rule = {"period": f"P{PERIODS[code]}D", "trigger": "created", "action": "erase", "reason": "A test."}
        world.privacy.post("/retention-classes", code=code, name=code, **rule)
    cases, seen = [world.open(resume=False) for _ in range(3)], set()

    @seed(1)
    @settings(
        max_examples=15, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(st.randoms(use_true_random=True))
    def explore(random):
        with transaction.atomic(), ExitStack() as shifts:
            walk = Walk(world, cases, random, shifts)
            for move in [*["derive"] * 8, *random.choices(MOVES, k=14), "run_jobs"]:
                getattr(walk, move)()
                walk.compare()
            seen.update(PrivacyRequest.objects.values_list("status", flat=True))
            while walk.model.holds:
                walk.release()
            walk.run_jobs()
            walk.compare()
            assert not PrivacyRequest.objects.exclude(status="done").exists()
            seen.update(Destruction.objects.values_list("cause", flat=True), map(Note.status, walk.model.notes))
            transaction.set_rollback(True)

    explore()
    assert seen >= {"stale", "corrected", "superseded", "expiry", "redaction", "erasure", "partial", "done"}
