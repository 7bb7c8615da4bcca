"""Applying a policy file: all of it or none."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from django.db import transaction

from casekeep.integrations.policyfile import credentials, snapshots
from casekeep.integrations.policyfile.reading import Document, Refused
from cases.actions.names import lock_name
from cases.actions.workflows import ensure_policy
from cases.models import Destination, Workflow
from cases.rules.policy import Policy
from core import journal
from core.db import clock
from core.db.transactions import action
from core.errors import Invalid
from core.models import Actor
from core.rules.roles import Role
from core.rules.types import Request, checked_key, validate
from reconciliation.actions.destinations import DestinationSettings, set_destination
from reconciliation.connectors.registry import with_default_urls
from reconciliation.queries.connections import connection_of, stored_settings

MAX_FAULTS = 50


@dataclass(frozen=True)
class Change:
    is_new: bool
    differences: list[str]

    def __bool__(self) -> bool:
        return self.is_new or bool(self.differences)


@dataclass(frozen=True)
class Report:
    workflows: dict[str, Change] = field(default_factory=dict)
    destinations: dict[str, Change] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def has_changes(self) -> bool:
        return bool(self.workflows or self.destinations)


class _Sections(Request):
    """`PolicyFile`, with each entry left to be checked by itself, so that one run reports the faults of all."""

    workflows: dict[str, Any] = {}
    destinations: dict[str, Any] = {}


@action
def apply_policy(
    document: Document, *, environment: Mapping[str, str], dry_run: bool, by: Actor | None, account: str
) -> Report:
    """`account` is the operating system's user. A dry run does everything, and then rolls it back."""
    if by:
        by.require(Role.ADMIN)
    try:
        sections = validate(_Sections, document.value)
    except Invalid as invalid:
        raise Refused(*_located(invalid, document, "")) from None
    report, faults = Report(), []
    steps: list[tuple[str, dict[str, Change], Callable[[str, Any], Change]]] = [
        ("workflows", report.workflows, partial(_apply_workflow, by=by)),
        ("destinations", report.destinations, partial(_apply_destination, environment=environment, by=by)),
    ]
    for section, changes, apply in steps:
        for name, given in getattr(sections, section).items():
            try:
                if change := apply(checked_key(name), given):
                    changes[name] = change
            except Invalid as invalid:
                faults += _located(invalid, document, f"{section}.{name}")
            if len(faults) >= MAX_FAULTS:
                break
    if faults:
        raise Refused(*faults[:MAX_FAULTS])
    for name, given in sections.workflows.items():
        line = document.line_of(f"workflows.{name}")
        report.warnings.extend(f"Line {line}: {name}: {warning}" for warning in validate(Policy, given).warnings())
    if dry_run:
        transaction.set_rollback(True)
    elif report.has_changes:
        changed: dict[str, Any] = {"workflows": list(report.workflows), "destinations": list(report.destinations)}
        journal.append(journal.ADMINISTRATION, "policy_file.applied", by=by, at=clock.now(), account=account, **changed)
    return report


def _located(invalid: Invalid, document: Document, entry: str) -> list[tuple[int, str]]:
    faults = []
    for name, messages in invalid.errors.items():
        path = entry if name == "body" else f"{entry}.{name}".removeprefix(".")
        message = " ".join(messages).replace("a JSON object", "“name: value” lines")
        faults.append((document.line_of(path), f"{path}: {message}" if path else message))
    return faults


@action
def _apply_workflow(name: str, given: Any, *, by: Actor | None) -> Change:
    policy = validate(Policy, given)
    lock_name(Workflow, name)
    existing = Workflow.objects.select_for_update(no_key=True).filter(name=name).first()
    before = snapshots.of_policy(existing.policy if existing else Policy())
    ensure_policy(name=name, policy=policy, by=by)
    return Change(existing is None, list(snapshots.differences(before, snapshots.of_policy(policy))))


@action
def _apply_destination(name: str, given: Any, *, environment: Mapping[str, str], by: Actor | None) -> Change:
    lock_name(Destination, name)
    existing = Destination.objects.select_for_update(no_key=True).filter(name=name).first()
    before = snapshots.of_destination(existing or Destination(name=name))
    used: dict[str, list[str]] = {}
    if isinstance(given, dict):
        parts = {part: given[part] for part in ("connector", "callbacks") if isinstance(given.get(part), dict)}
        parts = {part: credentials.expand(value, environment, used, part) for part, value in parts.items()}
        shown = {part: value for part, value in before.brief.items() if isinstance(value, dict)}
        if "connector" in parts:
            connector = with_default_urls(parts["connector"])
            stored = stored_settings(connection_of(existing) if existing else None)
            parts["connector"] = credentials.restore(connector, shown=shown.get("connector", {}), stored=stored)
        if "callbacks" in parts:
            parts["callbacks"] = shown.get("callbacks", {}) | parts["callbacks"]
        given = given | parts
    after = snapshots.of_destination(set_destination(name=name, settings=validate(DestinationSettings, given), by=by))
    credentials.require_masked(after.shown, used)
    change = Change(existing is None, list(snapshots.differences(before, after)))
    # Saving the same settings would still write to the journal, and queue readbacks.
    transaction.set_rollback(not change)
    return change
