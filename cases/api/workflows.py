"""Workflows' policy, and which versions of sources are current."""

from datetime import datetime

from cases.actions import sources, workflows
from cases.models import Source, Workflow
from cases.rules.inputs import Version
from cases.rules.policy import Policy
from core.api.routes import Routes
from core.errors import NotFound
from core.models import Actor
from core.rules.roles import ADMINS, Role
from core.rules.types import Line, Reply, Request, checked_key

routes = Routes("Workflows and sources")


class WorkflowView(Policy):
    name: str
    version: int


class SourceVersion(Request):
    uri: Line
    version: Version


class SourceState(Reply):
    changed_at: datetime
    confirmed_at: datetime


def show_workflow(workflow: Workflow, by: Actor) -> WorkflowView:
    return WorkflowView(name=workflow.name, version=workflow.version, **dict(workflow.policy))


def show_source(source: Source, by: Actor) -> SourceState:
    return SourceState(changed_at=source.changed_at, confirmed_at=source.confirmed_at)


@routes.put("workflows/<str:name>", ADMINS, show=show_workflow)
def set_policy(by: Actor, name: str, body: Policy) -> Workflow:
    """Replace a workflow's policy with a new version."""
    return workflows.set_policy(name=checked_key(name), policy=body, by=by)


@routes.get("workflows/<str:name>", ADMINS)
def read_policy(by: Actor, name: str) -> WorkflowView:
    """Read a workflow's policy."""
    if workflow := Workflow.objects.filter(name=checked_key(name)).first():
        return show_workflow(workflow, by)
    raise NotFound("There is no such workflow. It is made by its first case or its first policy.")


@routes.post("sources", (Role.SOURCE,), show=show_source)
def declare_source_version(by: Actor, body: SourceVersion) -> Source:
    """Say which version of a source is current."""
    return sources.declare_version(uri=body.uri, version=body.version, by=by)
