"""A workflow's or a destination's settings at one moment, and the differences between two such moments."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from pydantic import SecretStr

from casekeep.integrations.policyfile import credentials
from casekeep.integrations.policyfile.writing import one_line
from cases.models import Destination
from cases.rules.policy import Policy
from core.rules import jsontext
from reconciliation.actions.destinations import DestinationSettings
from reconciliation.connectors.base import CannotTell
from reconciliation.queries.callbacks import receiver_of, secrets_of
from reconciliation.queries.connections import connection_of, connector_of
from reconciliation.rules import masking

UNREADABLE = "unreadable"


@dataclass(frozen=True, repr=False)
class Snapshot:
    # Only for comparing: it holds the credentials.
    exact: Any
    # With credentials masked.
    shown: Any
    # What a file holds: `shown`, without most defaults.
    brief: Any

    def __getitem__(self, step: str | int) -> "Snapshot":
        # A default is missing from `brief`.
        shown = self.shown[step]
        in_brief = isinstance(self.brief, list) or step in self.brief
        return Snapshot(self.exact[step], shown, self.brief[step] if in_brief else shown)


def of_policy(policy: Policy) -> Snapshot:
    whole, brief = policy.model_dump(mode="json"), policy.model_dump(mode="json", exclude_defaults=True)
    for name in ("actions", "transitions"):
        if name in brief:
            brief[name] = dict(sorted(brief[name].items()))
    rules = [(rule, whole["actions"][name]) for name, rule in brief.get("actions", {}).items()]
    rules += zip(brief.get("patterns", ()), whole["patterns"], strict=True)
    rules += [(brief["default"], whole["default"])] if "default" in brief else []
    for rule, in_full in rules:
        # Its default depends on the kind, so it is always written.
        first = {name: in_full[name] for name in ("match", "kind", "approvals") if name in rule or name == "approvals"}
        ordered = first | rule
        rule.clear()
        rule.update(ordered)
    return Snapshot(whole, whole, brief)


def of_destination(destination: Destination) -> Snapshot:
    parts = {"connector": _of_connector(destination), "callbacks": _of_callbacks(destination)}
    own = {name: getattr(destination, name) for name in DestinationSettings.model_fields if name not in parts}
    present = {name: part for name, part in parts.items() if part}
    return Snapshot(
        own | {name: part.exact for name, part in present.items()},
        own | {name: part.shown for name, part in present.items()},
        own | {name: part.brief for name, part in present.items()},
    )


def _of_connector(destination: Destination) -> Snapshot | None:
    if (connection := connection_of(destination)) is None:
        return None
    with suppress(CannotTell):
        kind, settings = {"type": connection.type}, connector_of(connection).settings
        exact = settings.model_dump()
        secrets = list(masking.secrets_in(exact))
        shown, brief = (settings.model_dump(mode="json", exclude_defaults=omit) for omit in (False, True))
        # As JSON, a body's long decimals would become text.
        for name, call in exact.items():
            if isinstance(call, dict) and call.get("body") is not None:
                shown[name]["body"] = brief[name]["body"] = call["body"]
        return Snapshot(kind | exact, *(kind | credentials.conceal(each, secrets) for each in (shown, brief)))
    return Snapshot(UNREADABLE, UNREADABLE, UNREADABLE)


def _of_callbacks(destination: Destination) -> Snapshot | None:
    if (receiver := receiver_of(destination)) is None:
        return None
    if not (secrets := secrets_of(receiver)):
        return Snapshot(UNREADABLE, UNREADABLE, UNREADABLE)
    shown = {"scheme": str(receiver.scheme), "secrets": [masking.MASK] * len(secrets)}
    return Snapshot(shown | {"secrets": [*map(SecretStr, secrets)]}, shown, shown)


def differences(before: Snapshot, after: Snapshot, path: str = "") -> Iterator[str]:
    """A line for each value that is added (+), removed (-) or changed (~)."""
    if isinstance(before.shown, dict) and isinstance(after.shown, dict):
        for name in {**before.shown, **after.shown}:
            inner = f"{path}.{name}" if path else name
            if name not in after.shown:
                yield f"- {inner}: {one_line(before[name].brief)}"
            elif name not in before.shown:
                yield f"+ {inner}: {one_line(after[name].brief)}"
            else:
                yield from differences(before[name], after[name], inner)
    elif _are_records(before.shown) and _are_records(after.shown):
        yield from _list_differences(before, after, path)
    elif isinstance(before.exact, str) and before.exact == after.exact:
        # It may have been masked only as a copy of a credential that has now been replaced.
        return
    elif jsontext.canonical(before.shown) != jsontext.canonical(after.shown):
        yield f"~ {path}: {one_line(before.brief)} -> {one_line(after.brief)}"
    elif before.exact != after.exact:
        yield f"~ {path}: a new credential"


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _list_differences(before: Snapshot, after: Snapshot, path: str) -> Iterator[str]:
    old, new = ([jsontext.canonical(item) for item in each.shown] for each in (before, after))
    for _, start, end, new_start, new_end in SequenceMatcher(a=old, b=new, autojunk=False).get_opcodes():
        removed, added = range(start, end), range(new_start, new_end)
        if len(removed) == len(added):
            for was, now in zip(removed, added, strict=True):
                yield from differences(before[was], after[now], f"{path}.{now}")
        else:
            yield from (f"- {path}.{index}: {one_line(before[index].brief)}" for index in removed)
            yield from (f"+ {path}.{index}: {one_line(after[index].brief)}" for index in added)
