"""Finding a workflow or a destination by any spelling of its name.

No two are given names with one normal form, but a database may hold such a pair from before that rule. Each of them
keeps its own settings, and a third spelling gets the stricter.
"""

from django.db.models import QuerySet

from cases.models import Destination, Workflow
from cases.rules.policy import strictest_policy
from core.db import prepared
from core.models import Actor
from core.rules.names import normal_form


def stored_spellings(model: type[Workflow | Destination], *names: str) -> list[str]:
    wanted = set(map(normal_form, names))
    stored = prepared.rows(f"SELECT name FROM {model._meta.db_table}")
    return sorted(name for (name,) in stored if normal_form(name) in wanted)


@prepared.Query
def exact_destination(name: str) -> QuerySet[Destination]:
    return Destination.objects.filter(name=name)


@prepared.Query
def exact_workflow(name: str) -> QuerySet[Workflow]:
    return Workflow.objects.filter(name=name)


def find_destination(name: str) -> Destination | None:
    if exact := exact_destination.first(name):
        return exact
    alike = Destination.objects.filter(name__in=stored_spellings(Destination, name))
    return alike.order_by("enabled", "-brokered", "-reads_back", "name").first()


def workflow_for(name: str) -> Workflow:
    """The workflow that a name means. It is unsaved if none is stored, or no stored spelling is the strictest."""
    if exact := exact_workflow.first(name):
        return exact
    alike = list(Workflow.objects.filter(name__in=stored_spellings(Workflow, name)).order_by("-version", "name"))
    if len(alike) < 2:
        return alike[0] if alike else Workflow(name=name)
    strictest = strictest_policy([each.policy for each in alike])
    for each in alike:
        policy = each.policy
        same_rules = all(policy.rule_for(action) == rule for action, rule in strictest.actions.items())
        others = ("mode", "patterns", "default", "caps", "providers", "transitions")
        if same_rules and all(getattr(policy, field) == getattr(strictest, field) for field in others):
            return each
    return Workflow(name=name, document=strictest.model_dump(mode="json"))


def may_use_workflow(actor: Actor, name: str) -> bool:
    """Whether an actor is entitled to the workflow that this name means, judged by that workflow's stored name."""
    return not actor.workflows or actor.entitled_to(workflow_for(name).name)
