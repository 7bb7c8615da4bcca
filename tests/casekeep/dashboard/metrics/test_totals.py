"""The totals always say what counting from scratch would."""

import random
from datetime import timedelta
from io import StringIO
from itertools import pairwise

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.models import F

from casekeep.dashboard.metrics.catalogue import METRICS
from casekeep.dashboard.metrics.models import BLOCK, CaseTotal, Change, Total
from casekeep.dashboard.metrics.money import queries as money
from casekeep.dashboard.metrics.observations import OBSERVATIONS
from casekeep.dashboard.metrics.queries import MetricsQuery
from casekeep.dashboard.metrics.totals import keeping, sql
from cases.models import Case
from cases.rules.vocabulary import Origin
from core.db import clock
from tests.casekeep.integrations.transcripts.samples import lines, runs
from tests.support.counting import cost_of
from tests.support.world import REFUND

FROM_SCRATCH = f"""
    WITH chosen AS (SELECT unnest(%(ids)s::uuid[]) AS id)
    SELECT width_bucket(at, %(bounds)s::timestamptz[]) - 1, measure, labels,
           count(*), count(*) FILTER (WHERE hit), count(*) FILTER (WHERE open), count(DISTINCT case_id), sum(amount),
           percentile_cont(0.5) WITHIN GROUP (ORDER BY amount) FILTER (WHERE timed),
           percentile_cont(0.9) WITHIN GROUP (ORDER BY amount) FILTER (WHERE timed)
    FROM ({sql.observations(OBSERVATIONS, sql.FEW)}) o WHERE at >= %(start)s AND at < %(end)s GROUP BY 1, 2, 3
"""


def query(by, start=None, end=None, workflow=None, origin=Origin.LIVE):
    return MetricsQuery(by.actor, start, end, workflow=workflow, origin=origin)


def agreed(period, *inner):
    """Check each measure between these bounds, and return those that had anything."""
    bounds, ids = [period.start, *inner, period.end], list(period.cases.values_list("pk", flat=True))
    rows = sql.run(FROM_SCRATCH, period.now, ids=ids, bounds=bounds, start=period.start, end=period.end)
    kept = {
        (step, measure, labels): [*(getattr(each, name) for name in ("observed", "hits", "open", "cases", "amount"))]
        + [pytest.approx(each.percentile(share)) for share in (0.5, 0.9)]
        for step, sums in enumerate(period.totals.between(list(OBSERVATIONS), bounds))
        for measure in sums
        for labels, each in sums[measure].items()
    }
    assert kept == {(step, measure, tuple(labels)): figures for step, measure, labels, *figures in rows}
    return {measure for _, measure, _ in kept}


def story(world, number, rng):
    """One case's life. Other cases, and time, go on at each `yield`."""
    fields = {"workflow": rng.choice(["refunds", "incidents"]), "purposes": rng.choice([[], ["support"], ["audit"]])}
    case = world.open(subjects=[f"customer:{number}"], owner=world.reviewer.actor.name, **fields)
    Case.objects.filter(pk=case.id).update(number=F("number") + number % 2 * 1000 * BLOCK)
    effect = {"subject": f"order-{number}", "amount": "4.00" if number == 0 else f"{rng.randrange(6, 300)}.00"}
    usage = {"cost": "0.25", "currency": rng.choice(["USD", "EUR"]), "input_tokens": number, "output_tokens": 7}
    case.checkpoint(usage=usage, next_review_at=world.later(days=number + 1))
    proposal = case.propose(**effect)
    yield
    if number:
        world.approve(proposal)
    case.resume(model=rng.choice(["small", "large"]), provider="acme")
    attempt = case.dispatch(proposal)
    yield
    if number % 2:
        world.verify(attempt, True)
        yield
        world.verify(attempt, False)
    else:
        case.report(attempt, "accepted")
        oncoming = world.add_person()
        world.reviewer.post("/handoffs", cases=[case.id], to=oncoming.actor.name)
    yield
    world.reviewer.post(f"/records/{case.record()['id']}/correct", content="Right.", reason="Wrong.")
    if number == 2:
        world.reviewer.post(f"{case.path}/manual-effects", outcome="refund", evidence="Done.", **REFUND | effect)
    if number == 3:
        world.request("erasure", f"customer:{number}")
        world.run("propagation")


def test_totals_agree_with_counting_from_scratch_as_history_is_made(world, monkeypatch):
    rng, began = random.Random(7), clock.now()
    for workflow in ("refunds", "incidents"):
        tiers = [{"up_to": {"amount": "5.00", "currency": "USD"}, "approvals": 0}]
        world.policy(workflow, actions={"refund": {"tiers": tiers, "sample": 1}})
    narrow = [
        world.add_person(roles=["manager"], **each) for each in ({"workflows": ["refunds"]}, {"purposes": ["audit"]})
    ]
    stories = [story(world, number, rng) for number in range(5)]
    while stories:
        if next(chosen := rng.choice(stories), "ended"):
            stories.remove(chosen)
        world.wait(minutes=rng.choice([0, 2, 20, 200]))
        if rng.random() < 0.4:
            agreed(query(world.manager))
    moments = [began + (clock.now() - began) * rng.random() for _ in range(8)]
    for by in (world.manager, *narrow):
        world.wait(days=2)
        start, *inner, end = sorted(rng.sample(moments, 4))
        agreed(query(by, start, end), *inner)
    assert agreed(query(world.manager), *sorted(moments)) == set(OBSERVATIONS)

    for start, end in pairwise([began, sorted(moments)[3], clock.now()]):
        kept, afresh = query(world.manager, start, end), query(world.manager, start, end)
        with monkeypatch.context() as patch:
            patch.setattr(keeping, "catch_up", lambda now: False)
            agreed(afresh)
        for key in ("review_burden", "storage_cost", "reconciliation_time", "model_cost"):
            whole = kept.figure(METRICS[key])
            assert kept.by_case(whole, offset=0, limit=2) == afresh.by_case(whole, offset=0, limit=2)


def test_lists_are_narrowed_to_the_leading_cases_even_those_that_began_earlier(world):
    early = world.open()
    early.record("x" * 5000)
    world.wait(hours=1)
    start, cases = clock.now(), []
    world.wait(hours=1)
    for size in (30, 10, 20):
        cases.append(world.open())
        cases[-1].record("x" * 100 * size)
        cases[-1].sent("accepted", subject=f"order-{size}", amount=f"{size}.00")
    early.record("x" * 2)
    period = query(world.manager, start)

    leaders = period.totals.leaders("storage_cost", [[()]], period.start, period.end, count=2)
    assert {str(case.pk) for case in leaders} == {early.id, cases[0].id, cases[2].id}
    listed = period.by_case(period.figure(METRICS["storage_cost"]), offset=0, limit=2)
    assert [str(case.pk) for case, _ in listed] == [cases[0].id, cases[2].id]
    largest = money.leading(period, money.sent(period), money.groups(period), 2)
    assert sorted(attempt.amount for attempt in largest) == [20, 30]


def test_a_record_with_no_event_and_a_new_idle_setting_are_both_noticed(world, settings):
    case = world.open()
    world.wait(days=2)
    world.run("totals")
    with connection.cursor() as cursor:
        cursor.execute(
            "CREATE TEMP TABLE extra ON COMMIT DROP AS SELECT * FROM retention_record WHERE folder_id = %s", [case.id]
        )
        cursor.execute("UPDATE extra SET id = gen_random_uuid(); INSERT INTO retention_record TABLE extra")
    assert query(world.manager).figure(METRICS["storage_cost"]).count == 4
    settings.IDLE_DAYS = 1
    assert query(world.manager).figure(METRICS["abandoned_cases"]).count == 1


def test_a_long_backlog_is_left_to_the_job_and_figures_are_right_meanwhile(world, monkeypatch, tmp_path):
    monkeypatch.setattr(keeping, "BATCH", 2)
    (file := tmp_path / "runs.jsonl").write_text(lines(runs(3)))
    call_command("import_transcripts", str(file), "--workflow", "support", stdout=StringIO())
    assert agreed(query(world.manager, origin=Origin.TRANSCRIPT))
    assert not Total.objects.exists()
    world.run("totals")
    assert Total.objects.exists() and not Change.objects.exists()
    assert agreed(query(world.manager, origin=Origin.TRANSCRIPT))


def test_whole_days_are_read_from_totals_alone_and_no_more_for_more_cases(world):
    manager = world.manager

    def read():
        world.run("totals")
        today = clock.now().replace(hour=0, minute=0, second=0, microsecond=0)
        period = query(manager, today - timedelta(days=2), today + timedelta(days=2))
        return cost_of(period.figures), period

    def open_in_one_block(*numbers):
        for number in numbers:
            Case.objects.filter(pk=world.open().id).update(number=1000 * BLOCK + number)

    open_in_one_block(1)
    few, _ = read()
    open_in_one_block(2, 3)
    many, period = read()
    assert (many.statements, many.rows) == (few.statements, few.rows)
    CaseTotal.objects.all().delete()
    assert period.figure(METRICS["abandoned_cases"]).of == 3


def test_a_proposal_that_is_kept_waiting_when_observing_starts_is_noticed(world):
    world.policy(default={"approvals": 0})
    world.open().propose()
    world.policy(default={"approvals": 1})
    world.run("totals")

    world.policy(mode="observe", default={"approvals": 1})

    assert query(world.manager).figure(METRICS["review_burden"]).open == 1
    agreed(query(world.manager))
