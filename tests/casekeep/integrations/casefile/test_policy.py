"""What the policy made of a case's effects travels in its file."""

from casekeep.dashboard.spot_checks import actions
from cases.models import SpotCheck
from cases.rules.spot_checks import CheckResult
from tests.casekeep.integrations.casefile import test_case_files
from tests.casekeep.integrations.casefile.test_case_files import arrived, exported, refusal_of, resealed

elsewhere = test_case_files.elsewhere

FIFTY = {"amount": "50.00", "currency": "USD"}
RULE = {"tiers": [{"up_to": FIFTY, "when": "subject != ''", "approvals": 0}], "sample": 1}


def test_checks_rationales_and_observed_effects_arrive_and_count_towards_caps(world, elsewhere):
    with elsewhere() as there:
        there.policy(mode="observe", actions={"refund": RULE})
        case = there.open("checked", "waiting", "observed")
        for key, amount in (("checked", "10.00"), ("waiting", "10.00"), ("observed", "60.00")):
            there.verify(case.dispatch(case.propose(key, subject=key, amount=amount, rationale="It broke.")), True)
        check = SpotCheck.objects.get(attempt__outcome__key="checked")
        actions.finish(check_id=check.pk, result=CheckResult.WRONG, note="It did not.", by=there.reviewer.actor)
        data = exported(case)
    for change in (
        lambda file: file["spot_checks"].pop(),
        lambda file: file["spot_checks"][0].update(result="right"),
        lambda file: file["attempts"][-1].update(would_block=[]),
    ):
        assert refusal_of(resealed(data, change)).code == "altered"
    world.policy(actions={"refund": RULE}, caps=[{"per": "workflow", "window": "P1D", "count": 3, "then": "block"}])

    work = arrived(world, data)

    assert SpotCheck.objects.values_list("pk", "result", "tier").get() == (check.pk, "wrong", check.tier)
    observed = work.outcome("observed")
    assert observed["attempt"]["would_block"] == ["approval_pending"]
    assert world.reviewer.get(f"/proposals/{observed['proposal']['id']}")["rationale"] == "It broke."
    another = world.open()
    assert another.dispatch(another.propose(), 409).blockers == {"over_cap"}
