"""A policy in the words that its page and its differences use."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from cases.models import PolicyVersion, Workflow
from cases.rules.policy import ActionRule, Policy
from core.display import quantities


def describe(policy: Policy) -> dict[str, Any]:
    return policy.model_dump(mode="json") | {
        "actions": {name: _describe_rule(rule) for name, rule in policy.actions.items()},
        "providers": "Any" if policy.providers is None else ", ".join(policy.providers) or "None",
        "transitions": {state: ", ".join(later) or "Nothing" for state, later in policy.transitions.items()},
    }


def _describe_rule(rule: ActionRule) -> dict[str, Any]:
    words = rule.model_dump(mode="json", exclude={"approval_ttl"}, exclude_none=True) | {
        "approval_lasts": quantities.duration(rule.approval_ttl, units=4),
        "repeat_window": quantities.duration(rule.repeat_window, units=4),
    }
    if rule.fresh_read:
        words["fresh_read"] = f"Within {quantities.duration(rule.fresh_read, units=4)}"
    return words | {"limit": quantities.money(rule.limit.amount, rule.limit.currency)} if rule.limit else words


def described_at(workflow: Workflow, version: int) -> dict[str, Any]:
    earlier = workflow.versions.filter(version=version).first()
    return describe(Policy.model_validate(earlier.document if earlier else {}))


def history(versions: list[PolicyVersion], workflow: Workflow) -> Iterator[dict[str, Any]]:
    """Each of a run of versions, newest first, beside the one that it replaced."""
    if versions:
        described = [describe(Policy.model_validate(each.document)) for each in versions]
        described.append(described_at(workflow, versions[-1].version - 1))
        for version, (after, before) in zip(versions, pairwise(described), strict=True):
            yield {"version": version, "before": before, "after": after}
