"""Saying which of an agent's tools are guarded, and how."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, Required, cast

from casekeep_client.binding import KEY_PARAMETER, Binding, BindingOptions
from casekeep_client.case import GuardOptions, Subject, effect_options
from casekeep_client.effect_runner import Options


class ToolGuard(BindingOptions, Options, total=False):
    """The options of `Case.guard` for one tool, except `outcome`."""

    destination: Required[str]
    subject: Required[Subject]


def check_guards(guards: Mapping[str, ToolGuard]) -> None:
    for name, guard in guards.items():
        if not (isinstance(guard, Mapping) and {"destination", "subject"} <= guard.keys()):
            raise TypeError(f"Give {name} a dict with a `destination` and a `subject`, and the guard's other options.")
        options_of(guard)


def check_names(guarded: Collection[str], tools: Collection[str]) -> None:
    """A mistyped name would leave its tool unguarded."""
    if unknown := set(guarded) - set(tools):
        raise TypeError(f"The agent has no tool `{min(unknown)}` to guard. It has: {', '.join(sorted(tools))}.")


def options_of(guard: ToolGuard) -> Options:
    if "outcome" in guard:
        raise TypeError("A guarded tool makes an outcome for each call, so it takes no `outcome`.")
    rest = {name: value for name, value in guard.items() if name not in ("destination", "subject")}
    return effect_options(cast(GuardOptions, rest))


def with_defaults(guard: ToolGuard, name: str, description: str | None) -> ToolGuard:
    """Policy knows a tool by its name, and a reviewer by the first line of its description."""
    return cast(ToolGuard, {"action": name, "description": (description or "").strip().partition("\n")[0], **guard})


def binding_of(function: Callable[..., Any], guard: ToolGuard) -> Binding:
    return Binding(function, guard["destination"], guard["subject"], guard)


def without_key(schema: Mapping[str, Any]) -> dict[str, Any]:
    """A tool's JSON schema without the parameter that the guard fills in."""
    if KEY_PARAMETER not in schema.get("properties", ()):
        return dict(schema)
    properties = {name: each for name, each in schema["properties"].items() if name != KEY_PARAMETER}
    required = [name for name in schema.get("required", ()) if name != KEY_PARAMETER]
    return {**schema, "properties": properties, "required": required}
