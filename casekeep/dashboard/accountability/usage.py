"""What the configuration and the data say about each purpose. Each kind of fact takes one query."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Exists, OuterRef

from casekeep.dashboard.metrics.models import Series
from casekeep.dashboard.metrics.queries import EARLIEST, LATEST
from casekeep.dashboard.metrics.totals.reading import Labels, Totals
from cases.models import Case
from core.db import clock
from core.models import Actor
from core.rules.roles import READERS
from retention.models import Copy, Read, RetentionClass, Scope
from retention.queries import tallies
from retention.rules.inheritance import purposes_meet
from retention.rules.processing import GENERAL


@dataclass
class Usage:
    records: int = 0
    workflows: set[str] = field(default_factory=set)
    kinds: set[str] = field(default_factory=set)
    sensitivities: set[str] = field(default_factory=set)
    classes: set[str] = field(default_factory=set)
    providers: set[str] = field(default_factory=set)
    agents_without_provider: set[str] = field(default_factory=set)
    destinations: set[str] = field(default_factory=set)
    holders: set[str] = field(default_factory=set)

    def add_agent(self, agent: Actor) -> None:
        if agent.provider:
            self.providers.add(agent.provider)
        else:
            self.agents_without_provider.add(agent.name)


class Usages(defaultdict[str, Usage]):
    def under(self, purposes: list[str]) -> list[Usage]:
        return [self[name] for name in purposes or [GENERAL]]


def by_purpose(classes: list[RetentionClass]) -> dict[str, Usage]:
    """Every purpose that a kept record, a class or an active reader names."""
    usages = Usages(Usage)
    # Before the actors are read, so that they include all whom it names.
    totals = Totals(Case.objects.all(), Series.objects.all(), clock.now())
    [ever] = totals.between(["providers", "destinations"], [EARLIEST, LATEST])
    has_read = Exists(Read.objects.filter(actor=OuterRef("pk")))
    actors = Actor.objects.annotate(has_read=has_read).in_bulk()
    _add_records(usages, {id: actor for id, actor in actors.items() if actor.is_agent})
    for each in classes:
        for name in each.purposes:
            usages[name].classes.add(each.code)
    for actor in actors.values():
        for name in actor.purposes if actor.is_active else ():
            usages.setdefault(name, Usage())
    _add_entitled_agents(
        usages, [each for each in actors.values() if each.is_agent and (each.is_active or each.has_read)]
    )
    _add_providers_named_on_resuming(usages, ever["providers"], actors)
    _add_destinations_and_holders(usages, ever["destinations"])
    return dict(usages)


def _add_records(usages: Usages, agents: Mapping[UUID, Actor]) -> None:
    found = tallies.by("purposes", "scope", "kind", "sensitivity", "retention_class", "author")
    for (purposes, workflow, kind, sensitivity, code, author), figures in found.items():
        for usage in usages.under(purposes):
            usage.records += figures["records"]
            usage.workflows.update([workflow] if workflow else [])
            usage.kinds.add(kind)
            usage.sensitivities.add(sensitivity)
            usage.classes.add(code)
            if author in agents:
                usage.add_agent(agents[author])


def _add_entitled_agents(usages: Usages, agents: list[Actor]) -> None:
    """Art. 30 also asks for those to whom data will be disclosed, so an agent counts before its first read."""
    shared_with = dict(Scope.objects.values_list("name", "providers"))
    for agent in agents:
        allowed = {name for name, providers in shared_with.items() if providers is None or agent.provider in providers}
        workflows = set(filter(agent.entitled_to, allowed)) if agent.has(*READERS) else set()
        for name, usage in usages.items():
            if name in agent.purposes or (workflows & usage.workflows and _may_read(agent.purposes, name)):
                usage.add_agent(agent)


def _add_providers_named_on_resuming(usages: Usages, named: Iterable[Labels], actors: Mapping[UUID, Actor]) -> None:
    """A worker can name a provider beside its registered one, and a person's token has none registered."""
    for provider, id, workflow in named:
        if provider != (actor := actors[UUID(id)]).provider:
            for name, usage in usages.items():
                if workflow in usage.workflows and _may_read(actor.purposes, name):
                    usage.providers.add(provider)


def _add_destinations_and_holders(usages: Usages, sent: Iterable[Labels]) -> None:
    for destination, *purposes in sent:
        for usage in usages.under(purposes):
            usage.destinations.add(destination)
    copies = Copy.objects.filter(record__destroyed_at=None)
    for holder, purposes in copies.values_list("holder", "record__purposes").distinct():
        for usage in usages.under(purposes):
            usage.holders.add(holder)


def _may_read(limits: list[str], purpose: str) -> bool:
    return purpose == GENERAL or purposes_meet(limits, [purpose])
