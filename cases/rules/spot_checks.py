"""Which effects a spot check is for, and what a reviewer can find."""

from datetime import datetime
from enum import StrEnum

from cases.rules import authority
from cases.rules.facts import ProposalFacts
from cases.rules.requirements import Requirement
from cases.rules.vocabulary import Kind


class CheckResult(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    UNCLEAR = "unclear"


def is_automatic(proposal: ProposalFacts, now: datetime) -> bool:
    """Whether it is a write that needs no approval and has none."""
    has_person = authority.approvals_needed(proposal) or authority.valid_approvals(proposal, now)
    return proposal.rule.kind == Kind.WRITE and not has_person


def tier_of(requirement: Requirement) -> tuple[str, str]:
    """The amounts that the effect's tier takes, in words, and its condition. Either may be empty."""
    tiers = requirement.match.rule.tiers
    if requirement.tier is None:
        return "no tier" if tiers else "", ""
    tier = tiers[requirement.tier - 1]
    return f"up to {tier.up_to.words}" if tier.up_to else "any amount", tier.when or ""
