"""Changing a policy from a form, which may have been open while someone else changed it."""

from cases.actions.workflows import lock_workflow, set_policy
from cases.models import Workflow
from cases.rules.policy import Policy
from core.db.transactions import action
from core.errors import StaleRevision
from core.models import Actor
from core.rules.roles import Role


@action
def revise_policy(*, name: str, seen: int, policy: Policy, by: Actor) -> Workflow:
    """Replace exactly the version that was seen. A form sent back unchanged makes no new version."""
    by.require(Role.ADMIN)
    workflow = lock_workflow(name)
    if workflow.version and workflow.policy == policy:
        return workflow
    if workflow.version != seen:
        raise StaleRevision("policy", seen=seen, current=workflow.version)
    return set_policy(name=name, policy=policy, by=by)
