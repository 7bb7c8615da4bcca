"""What pages say of observe mode, of why a person is needed, and of an agent's rationale."""

import re

from tests.cases.test_outage_packet import cleared, sheets
from tests.support.world import REFUND

MARK = ">Observe mode</span>"
TIERS = [
    {"up_to": {"amount": "10", "currency": "USD"}, "approvals": 0},
    {"up_to": {"amount": "100", "currency": "USD"}, "approvals": 1},
]


def test_an_observed_effect_is_marked_everywhere_and_never_shown_as_approved(world, desk):
    world.policy(mode="observe")
    work = world.open()
    proposal = work.propose()
    for text in (desk.read("case", work.id), desk.read("review-proposal", proposal["id"])):
        assert MARK in text
        assert "is not approved" in text
        assert ">Approved<" not in text
        assert f"{proposal['id']}/revoke" in text
    assert MARK in desk.read("cases")
    attempt = work.dispatch(proposal)
    work.report(attempt, "no_response")
    world.verify(attempt, True, observed={"amount": "45.00", "currency": "USD"})
    assert not re.search(r">Approved|(was|as|the) approved", desk.read("reconcile", attempt["id"]))

    world.policy(mode="enforce")
    assert MARK not in desk.read("cases")
    routes = {"case": work.id, "case-timeline": work.id, "review-proposal": proposal["id"], "reconcile": attempt["id"]}
    for route, target in routes.items():
        text = desk.read(route, target)
        assert "it lacked a person&#x27;s approval" in text
        assert MARK not in text
    assert "Observed, not approved" in desk.read("workbench")
    brief = desk.read("case", work.id).partition('id="brief"')[2].partition("</section>")[0]
    assert "Only observe mode let it go" in brief


def test_an_outage_packet_does_not_clear_what_only_observe_mode_allows(world, desk):
    world.policy(mode="observe")
    world.open().propose()
    [sheet] = sheets(desk)
    assert cleared(sheet) == []
    assert "only observe mode" in sheet["Still to do"]


def test_the_proposal_page_names_the_tier_and_quotes_the_rationale_as_a_claim(world, desk):
    world.policy(actions={"refund": {"approvals": 2, "tiers": TIERS}})
    text = desk.read("review-proposal", world.open().propose(rationale="<b>Broken</b> on arrival.")["id"])
    assert "tier 2" in text.lower()
    assert "One person approves up to 100.00 USD" in text
    assert "Why, according to agent" in text
    assert "&lt;b&gt;Broken" in text
    automatic = desk.read("review-proposal", world.open().propose(amount="5.00")["id"])
    assert ">Automatic<" in automatic
    assert "according to" not in automatic


def test_the_brief_does_not_call_an_action_free_when_a_tier_asks_for_a_person(world, desk):
    world.policy(actions={"refund": {"approvals": 0, "tiers": TIERS}})
    text = desk.read("case", world.open().id)
    assert "No approval is needed" not in text
    assert "depends on the policy" in text


def test_a_person_who_proposes_by_hand_can_give_a_rationale(world, desk):
    world.policy(actions={"refund": {"needs_rationale": True}})
    work = world.open(resume=False)
    work.resume(world.reviewer)
    asked = desk.do("propose-by-hand", work.id, "refund", **REFUND)
    assert "The policy asks why" in asked.text
    desk.send(asked, rationale="It broke.")
    assert work.outcome()["proposal"]["rationale"] == "It broke."
