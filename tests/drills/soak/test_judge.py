from collections import Counter
from dataclasses import replace
from itertools import product

import pytest

from tests.drills.faults.judge import Claim
from tests.drills.soak.judge import Evidence, judge
from tests.drills.soak.plan import APPROVED, BROKERED, FREE, GUARDED, READ_BACK, REFUSED, Order, Plan


def entry(subject, key=None):
    effect = {"subject": subject, "received_at": 10, "committed_at": 11}
    return {"reference": subject, "idempotency_key": key or subject, "effect": effect}


def claim(status="succeeded", basis="connector", settled_at=12):
    return [Claim(FREE, status, basis, 9, settled_at)]


SOUND = Evidence(
    orders=[Order(action, action, BROKERED, "answered") for action in (FREE, APPROVED, REFUSED)],
    entries=[entry(FREE), entry(APPROVED)],
    acknowledged=Counter([("checkpoints", "a")]),
    answers=Counter([200, 503]),
    approved_at={APPROVED: 5},
    done_at={FREE: 13, APPROVED: 13},
    markers={"kept": {"kept"}, "erased": {"erased"}},
    claims=claim(),
    stored=Counter([("checkpoints", "a")]),
    markers_stored={"kept"},
    markers_logged=set(),
    chains_verify=True,
    backlog=0,
    unplanned_exits=0,
    planned=Counter(["web", "link"]),
    happened=Counter(["web", "link", "worker"]),
)
PLANTED = [
    ("duplicates", {"entries": [*SOUND.entries, entry(FREE, "another key")]}),
    ("false_successes", {"claims": claim(settled_at=10.5)}),
    ("false_successes", {"done_at": {FREE: 10.5}}),
    ("false_successes", {"done_at": {REFUSED: 13}}),
    ("false_failures", {"claims": claim("failed")}),
    ("unsettled", {"claims": claim("unknown")}),
    ("settled_by_a_person", {"claims": claim(basis="person")}),
    ("never_made", {"entries": [entry(FREE)], "done_at": {}}),
    ("sent_without_approval", {"approved_at": {}}),
    ("sent_without_approval", {"approved_at": {APPROVED: 10.5}}),
    ("sent_without_approval", {"entries": [*SOUND.entries, entry(REFUSED)]}),
    ("sent_without_approval", {"entries": [*SOUND.entries, entry("never asked for")]}),
    ("writes_lost", {"stored": Counter()}),
    ("writes_doubled", {"stored": Counter([("checkpoints", "a"), ("checkpoints", "b")])}),
    ("content_lost", {"markers_stored": set()}),
    ("erased_but_stored", {"markers_stored": {"kept", "erased"}}),
    ("content_in_logs", {"markers_logged": {"kept"}}),
    ("broken_chains", {"chains_verify": False}),
    ("backlog", {"backlog": 1}),
    ("server_errors", {"answers": Counter([500])}),
    ("unplanned_exits", {"unplanned_exits": 1}),
    ("outages_not_shown", {"happened": Counter(["web", "web"])}),
]


def test_a_sound_run_has_no_wrongs_and_each_kind_is_planted_below():
    assert judge(SOUND) == {wrong: 0 for wrong, _ in PLANTED}


@pytest.mark.parametrize(("wrong", "planted"), PLANTED)
def test_the_judge_sees_a_planted_wrong_and_no_other(wrong, planted):
    assert +Counter(judge(replace(SOUND, **planted))) == {wrong: 1}


def test_each_way_of_sending_is_asked_for_in_one_request_and_in_steps():
    ways = {(order.destination, order.action, order.in_steps) for order in Plan(1000).orders if order.action != REFUSED}
    assert ways == set(product((BROKERED, GUARDED, READ_BACK), (FREE, APPROVED), (False, True)))


def test_the_seed_fixes_the_plan():
    assert Plan(100, seed=1).orders == Plan(100, seed=1).orders != Plan(100, seed=2).orders
    assert sum(order.action != REFUSED for order in Plan(103).orders) == 103
