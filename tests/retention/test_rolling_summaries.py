"""A summary with no `parents` links through the last one, and is reached as if it linked to everything."""

from contextlib import ExitStack
from datetime import timedelta
from random import Random

from django.db import transaction

from core.db import clock
from retention.actions import propagation
from retention.actions.store import Lineage, Writer
from retention.models import Edge, Folder, Record
from retention.queries import forecasts, lineage
from retention.rules.vocabulary import Lifetime
from tests.support.counting import cost_of

RULE = {"trigger": "created", "action": "erase", "reason": "A test."}
ROUNDS = propagation.AT_ONCE + 2


def summarise(case):
    return case.record("So far.", kind="summary")["id"]


def test_the_200th_summary_adds_as_many_links_as_the_20th(world):
    def last_of(count):
        case = world.open()
        writer = Writer(Folder.objects.get(pk=case.id), world.agent.actor, clock.now())
        records = list(Record.objects.filter(folder=case.id))
        for _ in range(count - 1):
            writer.now = clock.now()
            rolling = Lineage(parents=records, is_rolling=True)
            records.append(writer.write("summary", "So far.", lifetime=Lifetime.WORKFLOW, lineage=rolling))
        case.record()
        case.checkpoint()
        before, made = Edge.objects.count(), []
        cost = cost_of(lambda: made.append(summarise(case)))
        others = Record.objects.filter(folder=case.id).exclude(pk=made[0]).values_list("pk", flat=True)
        assert sorted(world.agent.get(f"/records/{made[0]}")["parents"]) == sorted(map(str, others))
        assert Edge.objects.filter(child__folder=case.id).count() < count + 10
        return Edge.objects.count() - before, cost.statements

    assert last_of(20) == last_of(200)


def test_a_summary_does_not_cover_one_with_a_parent_that_it_lacks(world):
    case = world.open()
    note = case.record()["id"]
    summarise(case)
    world.privacy.post(f"/records/{note}/supersede", reason="Newer.", content="New.")

    assert note not in world.agent.get(f"/records/{summarise(case)}")["parents"]


def test_every_change_reaches_them_as_if_each_linked_to_all_its_parents(world):
    for code, days in {"short": 10, "long": 300}.items():
        world.privacy.post("/retention-classes", code=code, name=code, period=f"P{days}D", **RULE)
    case, notes, summaries, in_full = world.open(), [], [], []
    for number in range(ROUNDS):
        notes.append(case.record(retention_class="long" if number else "short")["id"])
        earlier = list(Record.objects.filter(folder=case.id).values_list("pk", flat=True))
        summaries.append(summarise(case))
        in_full += [Edge(child_id=summaries[-1], parent_id=parent) for parent in earlier]
    assert Edge.objects.count() < len(in_full) / 3
    ids = [*notes, *summaries]

    def change(verb, record, shifts):
        if verb == "redate":
            body = {"name": "short", "period": "P5D", "destroy": 100, **RULE}
            return world.privacy.put("/retention-classes/short", **body).code
        if verb == "expire":
            shifts.enter_context(clock.shifted(timedelta(days=11)))
            return world.run("expiry")
        body = {"promote": {"retention_class": "long"}, "redact": {}}.get(verb, {"content": "New."})
        return world.privacy.call("POST", f"/records/{record}/{verb}", {"reason": "Needed.", **body}).code

    def state():
        records = Record.objects.filter(folder=case.id).order_by("created_at", "kind")
        places = {record.pk: place for place, record in enumerate(records)}
        parents = lineage.parent_ids(list(places))
        ending = records.filter(forecasts._with_followers(Record.objects.filter(pk=notes[0])))
        return {places[record.pk] for record in ending}, [
            (
                (each.status, each.restricted_at is None, each.destroyed_at is None),
                each.expires_at and round_to_days(each.expires_at - case_opened),
                sorted(places[parent] for parent in parents[each.pk]),
            )
            for each in records
        ]

    def outcome_of(changes, *, linked_in_full):
        with transaction.atomic(), ExitStack() as shifts:
            if linked_in_full:
                Edge.objects.filter(child__in=summaries).delete()
                Edge.objects.bulk_create(Edge(child_id=each.child_id, parent_id=each.parent_id) for each in in_full)
            states = [(change(verb, record, shifts), state()) for verb, record in changes]
            transaction.set_rollback(True)
        return states

    case_opened, random = clock.now(), Random(1)
    verbs = ["promote", "correct", "supersede", "redact", "redate"]
    for changes in [
        [("correct", notes[0]), ("supersede", summaries[-1])],
        [("promote", summaries[1]), ("redate", None), ("expire", None)],
        [("supersede", summaries[2]), ("correct", notes[1]), ("redact", notes[0])],
        *([(verb, random.choice(ids)) for verb in random.sample(verbs, 3)] for _ in range(2)),
    ]:
        assert outcome_of(changes, linked_in_full=False) == outcome_of(changes, linked_in_full=True)


def round_to_days(period):
    return round(period / timedelta(days=1))
