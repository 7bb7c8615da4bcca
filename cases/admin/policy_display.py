"""A policy as readable values, for showing the differences between its versions."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from cases.models import PolicyVersion, Workflow
from cases.rules.policy import UNLISTED_ACTION, ActionRule, Policy
from cases.views.policy_sentences import cap_sentence, percent, tier_words
from core.web.display import quantities


def describe(policy: Policy) -> dict[str, Any]:
    return policy.model_dump(mode="json") | {
        "actions": {name: _describe_rule(rule) for name, rule in policy.actions.items()},
        "patterns": {str(at): _describe_rule(pattern) for at, pattern in enumerate(policy.patterns, 1)},
        "default": _describe_rule(policy.default or UNLISTED_ACTION),
        "caps": {str(at): cap_sentence(cap) for at, cap in enumerate(policy.caps, 1)},
        "providers": "Any" if policy.providers is None else ", ".join(policy.providers) or "None",
        "transitions": {state: ", ".join(later) or "Nothing" for state, later in policy.transitions.items()},
    }


def _describe_rule(rule: ActionRule) -> dict[str, Any]:
    values = rule.model_dump(
        mode="json", exclude={"approval_ttl", "tiers", "sample", "editable"}, exclude_none=True
    ) | {
        "approval_lasts": quantities.duration(rule.approval_ttl, units=4),
        "repeat_window": quantities.duration(rule.repeat_window, units=4),
    }
    values |= {f"tier_{at}": tier_words(tier) for at, tier in enumerate(rule.tiers, 1)}
    if rule.sample:
        values["spot_checks"] = f"{percent(rule.sample)}%"
    if rule.editable:
        values["editable"] = ", ".join(rule.editable)
    if rule.fresh_read:
        values["fresh_read"] = f"Within {quantities.duration(rule.fresh_read, units=4)}"
    return values | {"limit": quantities.money(rule.limit.amount, rule.limit.currency)} if rule.limit else values


def _describe_version(workflow: Workflow, version: int) -> dict[str, Any]:
    earlier = workflow.versions.filter(version=version).first()
    return describe(Policy.model_validate(earlier.document if earlier else {}))


def history(versions: list[PolicyVersion], workflow: Workflow) -> Iterator[dict[str, Any]]:
    """Each of `versions`, which are consecutive and newest first, with the policy before and after it."""
    if versions:
        described = [describe(Policy.model_validate(each.document)) for each in versions]
        described.append(_describe_version(workflow, versions[-1].version - 1))
        for version, (after, before) in zip(versions, pairwise(described), strict=True):
            yield {"version": version, "before": before, "after": after}
