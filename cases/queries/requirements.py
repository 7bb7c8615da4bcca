"""What a policy asks of a stored revision."""

from dataclasses import replace

from cases.models import Case, Revision
from cases.queries.hashes import effect_of
from cases.rules.policy import Policy
from cases.rules.requirements import Requirement, requirement_for


def requirement_of(case: Case, revision: Revision, policy: Policy | None = None) -> Requirement:
    """Under `policy`, or else the workflow's present one. It loads the proposer only if a condition names them."""
    policy = policy or case.workflow.policy
    # A condition sees the destination's own name, however it was spelled.
    effect = replace(effect_of(case, revision), destination=revision.destination_id)
    agent = revision.by if policy.rule_for(revision.action).reads_agent else None
    known = revision.record.body is not None
    return requirement_for(policy, effect, agent=agent.name if agent else None, content_known=known)
