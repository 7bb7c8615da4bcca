"""Work on one outcome costs no more in a large case, and reading a whole case costs no more than its size."""

from copy import copy
from uuid import uuid4

from cases.models import Attempt, Finding, Outcome, Proposal, Revision
from cases.queries.findings import MAX_REVISED
from retention.models import Record
from tests.support.counting import cost_of


def clone(row, **fields):
    made = copy(row)
    made._state.adding = True
    vars(made).update({"id": uuid4(), **fields})
    return made


def assert_flat(small, large):
    assert (large.statements, large.rows) == (small.statements, small.rows)
    assert large.bytes < 1.05 * small.bytes


def call(case, key):
    case.leased("outcomes", key=key, description="Pay.")
    proposal = case.propose(key, subject=case.id, arguments={"call": key})
    case.world.verify(case.report(case.dispatch(proposal), "accepted"), True)
    case.worker.get(f"{case.path}/outcomes?key={key}")
    case.worker.get(f"/proposals/{proposal['id']}")


def case_with_calls(world, count):
    """All are for one subject, and so in one slot."""
    case = world.open(budget={"amount": "100000.00", "currency": "USD"})
    call(case, "first")
    sent = Attempt.objects.get(case=case.id)
    rows = []
    for number in range(2, count - 1):
        outcome, proposal = clone(sent.outcome, key=f"call-{number}", position=number), uuid4()
        revision = clone(sent.revision, proposal_id=proposal)
        rows += [outcome, revision]
        rows += [Proposal(id=proposal, case_id=case.id, outcome_id=outcome.pk, current_id=revision.pk)]
        rows += [clone(sent, outcome_id=outcome.pk, revision_id=revision.pk, identity=str(number))]
    for model in (Outcome, Revision, Proposal, Attempt):
        made = [row for row in rows if isinstance(row, model)]
        for row in made:
            row._state.fields_cache = {}
        model.objects.bulk_create(made)
    return case


def test_the_last_call_in_a_case_costs_what_an_early_one_does(world):
    cap = {"per": "subject", "window": "P1D", "count": 1000, "then": "block"}
    world.policy(actions={"refund": {"approvals": 0, "undo": "recharge"}}, caps=[cap])
    small, large = case_with_calls(world, 20), case_with_calls(world, 200)

    assert_flat(cost_of(lambda: call(small, "last")), cost_of(lambda: call(large, "last")))


def chain(world, count):
    case = world.open("step-0")
    first = Outcome.objects.get(case=case.id)
    Outcome.objects.bulk_create(
        clone(first, key=f"step-{number}", position=number, after=[f"step-{number - 1}"]) for number in range(1, count)
    )
    return case


def test_a_chain_takes_no_more_statements_for_its_length_and_a_dispatch_meets_all_its_blockers(world):
    def statements(count):
        case, replies = chain(world, count), []
        cost = cost_of(lambda: replies.append(case.dispatch(case.propose(f"step-{count - 1}"), 409)))
        assert [each["code"] for each in replies[0]["blockers"]].count("dependency_pending") == count - 1
        return cost.statements

    world.open().propose()
    assert statements(20) == statements(200)


def test_each_outcome_of_a_chain_lists_the_nearest_blockers_and_every_code(world):
    def read(count):
        case = chain(world, count)
        case.propose("step-0")
        return case.read()

    small, large = read(20), read(200)

    assert [(each["code"], each["outcome"]) for each in large["outcomes"][-1]["blockers"]] == [
        ("approval_pending", "step-0"),
        ("dependency_pending", "step-198"),
        ("dependency_pending", "step-199"),
    ]
    assert len(large["blockers"]) == 200
    assert len(large.response.content) < 11 * len(small.response.content)


def test_reading_a_case_costs_no_more_for_more_revised_findings(world):
    def cost(count):
        case = world.open()
        for text in "01":
            case.checkpoint(findings=[{"key": "total", "text": text, "revises": True}])
        revised = Finding.objects.get(case=case.id, status="revised")
        record = Record.objects.defer(None).get(pk=revised.record_id)
        records = Record.objects.bulk_create(clone(record) for _ in range(count - 1))
        Finding.objects.bulk_create(clone(revised, record_id=each.pk) for each in records)
        assert case.read()["findings_omitted"] == count - MAX_REVISED
        return cost_of(case.read)

    assert_flat(cost(MAX_REVISED + 20), cost(MAX_REVISED + 200))
