"""Changing a policy from a form, which may have been open while someone else changed it."""

from cases.actions.workflows import set_policy, workflow_named
from cases.models import Workflow
from cases.rules.policy import Policy
from core.errors import StaleRevision
from core.models import Actor
from core.rules.roles import Role
from core.transactions import action


@action
def revise_policy(*, name: str, seen: int, policy: Policy, by: Actor) -> Workflow:
    """Replace exactly the version that was seen. A form sent back unchanged makes no new version."""
    by.require(Role.ADMIN)
    workflow_named(name)
    workflow = Workflow.objects.select_for_update(no_key=True).get(name=name)
    if workflow.version and workflow.policy == policy:
        return workflow
    if workflow.version != seen:
        raise StaleRevision("policy", seen=seen, current=workflow.version)
    return set_policy(name=name, policy=policy, by=by)
