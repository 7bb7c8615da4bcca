"""Workflows and their policy."""

from cases.actions.approvals import keep_waiting
from cases.actions.caps import follow_policy
from cases.actions.names import lock_name, require_no_clash
from cases.models import PolicyVersion, Workflow
from cases.queries.spellings import exact_workflow, workflow_for
from cases.rules.policy import Policy
from core import journal
from core.db import clock
from core.db.transactions import action
from core.errors import Invalid
from core.models import Actor
from core.rules.roles import Role
from retention.actions.folders import share_scope


def workflow_named(name: str) -> Workflow:
    """The workflow that any spelling of its name means. An unlisted one works at once, with the safe defaults."""
    if workflow := exact_workflow.first(name):
        return workflow
    lock_name(Workflow, name)
    workflow = workflow_for(name)
    if workflow._state.adding:
        workflow.save(force_insert=True)
        share_scope(name, providers=workflow.policy.providers)
    return workflow


def lock_workflow(name: str) -> Workflow:
    """The workflow of exactly this name, for a change to its policy."""
    require_no_clash(Workflow, name)
    return Workflow.objects.select_for_update(no_key=True).get(name=workflow_named(name).name)


@action
def set_policy(*, name: str, policy: Policy, by: Actor | None) -> Workflow:
    """Replace a workflow's policy with a new version. The old ones stay, as its history."""
    if by:
        by.require(Role.ADMIN)
    policy.check_amounts()
    for first, second, *_ in policy.clashing_actions():
        raise Invalid({f"actions.{second}": f"“{first}” and “{second}” are one action. Keep one rule for it."})
    workflow = lock_workflow(name)
    if policy.observes and not workflow.policy.observes:
        keep_waiting(workflow)
    follow_policy(workflow, policy)
    workflow.policy = policy
    workflow.version, workflow.document, now = workflow.version + 1, policy.model_dump(mode="json"), clock.now()
    workflow.save()
    PolicyVersion.objects.create(workflow=workflow, version=workflow.version, document=workflow.document, by=by, at=now)
    share_scope(name, providers=policy.providers)
    journal.append(journal.ADMINISTRATION, "policy.set", by=by, at=now, workflow=name, version=workflow.version)
    return workflow


@action
def ensure_policy(*, name: str, policy: Policy, by: Actor | None) -> Workflow:
    """Set a policy, unless the workflow already has it."""
    if by:
        by.require(Role.ADMIN)
    lock_name(Workflow, name)
    workflow = Workflow.objects.select_for_update(no_key=True).filter(name=name).first()
    if workflow and workflow.policy.model_dump(mode="json") == policy.model_dump(mode="json"):
        return workflow
    return set_policy(name=name, policy=policy, by=by)
