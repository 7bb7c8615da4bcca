"""Workflows' policy."""

from django.http import HttpRequest

from cases.actions import workflows
from cases.models import Workflow
from cases.queries.spellings import workflow_for
from cases.rules.policy import Policy
from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.errors import NotFound
from core.models import Actor
from core.rules.roles import ADMINS
from core.rules.types import Count, Key, checked_key

routes = Routes("Workflows")


class WorkflowView(Policy):
    name: str
    version: int
    notes: list[str]
    """Warnings of what is allowed, but is unlikely to do what its author meant."""


class PolicyBody(Policy):
    name: Key | None = None
    """Ignored, as are `version` and `notes`, so that a policy can be sent back as it was read."""
    version: Count | None = None
    notes: list[str] = []


def show_workflow(workflow: Workflow, by: Actor) -> WorkflowView:
    policy = workflow.policy
    return WorkflowView(name=workflow.name, version=workflow.version, notes=policy.warnings(), **dict(policy))


@routes.put("workflows/<str:name>", ADMINS, show=show_workflow)
def set_policy(by: Actor, name: str, body: PolicyBody) -> Workflow:
    """Replace a workflow's policy. A body that changes nothing makes no new version."""
    policy = Policy.model_construct(**{field: getattr(body, field) for field in Policy.model_fields})
    return workflows.ensure_policy(name=checked_key(name), policy=policy, by=by)


@routes.get("workflows", ADMINS)
def list_workflows(by: Actor, query: Paged, request: HttpRequest) -> Page[WorkflowView]:
    """List the workflows by name, each with its policy."""
    rows = Workflow.objects.all()
    return page_of(rows, order="name", asked=query, request=request, show=lambda x: [show_workflow(w, by) for w in x])


@routes.get("workflows/<str:name>", ADMINS)
def read_policy(by: Actor, name: str) -> WorkflowView:
    """Read a workflow's policy."""
    if not (workflow := workflow_for(checked_key(name)))._state.adding:
        return show_workflow(workflow, by)
    raise NotFound("There is no such workflow. It is made by its first case or its first policy.")
