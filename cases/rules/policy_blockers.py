"""The blockers from a policy's prohibitions, limits and caps. In observe mode they are recorded, and stop nothing."""

from collections.abc import Iterator

from cases.rules.blockers import ADMINISTRATOR, WORKER, Code
from cases.rules.facts import ProposalFacts
from cases.rules.requirements import exceeds_limit
from core.errors import Blocker


def prohibition(key: str, proposal: ProposalFacts) -> Iterator[Blocker]:
    if proposal.rule.prohibited:
        message, requirement = f"The workflow's policy prohibits {proposal.action}.", proposal.requirement
        if requirement and requirement.match.source != "action":
            message += f" {requirement.because}"
        remedy = "Propose something else, or change the policy."
        yield Code.ACTION_PROHIBITED.blocker(message, outcome=key, remedy=remedy, cleared_by=ADMINISTRATOR)


def over_limit(key: str, proposal: ProposalFacts) -> Iterator[Blocker]:
    if (limit := proposal.rule.limit) and exceeds_limit(proposal.rule, proposal.amount, proposal.currency):
        message = f"Policy allows one {proposal.action} up to {limit.words}."
        yield Code.OVER_LIMIT.blocker(message, outcome=key, remedy="Propose an amount within it.", cleared_by=WORKER)


def over_caps(key: str, proposal: ProposalFacts) -> Iterator[Blocker]:
    for overrun in proposal.overruns:
        if overrun.blocks:
            yield Code.OVER_CAP.blocker(f"“{key}” may not be sent. {overrun.because}", outcome=key)
