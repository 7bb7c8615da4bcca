"""Workflows and their policy."""

from cases.models import PolicyVersion, Workflow
from cases.rules.policy import Policy
from core import clock, journal
from core.models import Actor
from core.rules.roles import Role
from core.transactions import action
from retention.actions.folders import share_scope
from retention.models import Scope


def workflow_named(name: str) -> Workflow:
    """An unlisted workflow works at once, with the safe defaults."""
    workflow, created = Workflow.objects.get_or_create(name=name)
    if created:
        Scope.objects.get_or_create(name=name)
    return workflow


@action
def set_policy(*, name: str, policy: Policy, by: Actor | None) -> Workflow:
    """Replace a workflow's policy with a new version. The old ones stay, as its history."""
    if by:
        by.require(Role.ADMIN)
    for action_name, rule in policy.actions.items():
        if rule.limit:
            rule.limit.exact(f"actions.{action_name}.limit")
    workflow_named(name)
    workflow = Workflow.objects.select_for_update(no_key=True).get(name=name)
    workflow.version, workflow.document, now = workflow.version + 1, policy.model_dump(mode="json"), clock.now()
    workflow.save()
    PolicyVersion.objects.create(workflow=workflow, version=workflow.version, document=workflow.document, by=by, at=now)
    share_scope(name, providers=policy.providers)
    journal.append(journal.ADMINISTRATION, "policy.set", by=by, at=now, workflow=name, version=workflow.version)
    return workflow
