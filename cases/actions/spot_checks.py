"""Drawing automatic effects for a reviewer to look at afterwards."""

from random import SystemRandom

from cases.models import Attempt, SpotCheck
from cases.rules import spot_checks
from cases.rules.facts import ProposalFacts
from core.db import prepared

# Nothing that an agent sends or sees has any bearing on it.
CHANCE = SystemRandom()


def draw(attempt: Attempt, proposal: ProposalFacts) -> None:
    """Give a new attempt its chance of a check. No event tells of it, since the sender can read the journal."""
    requirement, at = proposal.requirement, attempt.dispatched_at
    if not (requirement and proposal.rule.sample) or attempt.would_block or not spot_checks.is_automatic(proposal, at):
        return
    if CHANCE.random() < proposal.rule.sample:
        tier, condition = spot_checks.tier_of(requirement)
        rule = requirement.match.words
        prepared.insert(
            SpotCheck(case=attempt.case, attempt=attempt, drawn_at=at, rule=rule, tier=tier, condition=condition)
        )
