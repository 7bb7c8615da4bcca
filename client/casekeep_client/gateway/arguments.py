"""Turning a tool's arguments into an effect, and an approved effect back into arguments."""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from casekeep_client.binding import Binding, BindingOptions, BoundCall, ToolInputs
from casekeep_client.gateway.settings import ToolSettings
from casekeep_client.shapes import Effect
from casekeep_client.transport import Json

# The subject of a tool whose settings name none. All its calls share one slot.
ANY_SUBJECT = "anything"
MAX_PROBLEM_LENGTH = 500


def check_schema(arguments: Json, schema: Json) -> None:
    """Raise ValueError for arguments that the tool would turn down. Once sent, its error would leave them in doubt."""
    validator = validator_for(schema, default=Draft202012Validator)
    # A schema that cannot be used is the server's own affair. The empty registry keeps references from being fetched.
    with suppress(SchemaError, Unresolvable):
        validator.check_schema(schema)
        if problem := best_match(validator(schema, registry=Registry()).iter_errors(arguments)):
            raise ValueError(
                f"{problem.json_path.replace('$', 'arguments', 1)}: {problem.message[-MAX_PROBLEM_LENGTH:]}"
            )


def bind(
    tool: str, arguments: Json, settings: ToolSettings, destination: str, send: Callable[[Json], Awaitable[Json]]
) -> BoundCall:
    """The guard's call. `send` gets the approved arguments, to which a reviewer may have added, or taken some away."""
    options = BindingOptions(action=tool, amount=settings.amount, hidden=settings.hidden, shown=settings.shown)
    if settings.currency:
        options.update({"currency": settings.currency, "scale": settings.scale})
    for name in settings.subject:
        if arguments.get(name) is None:
            raise ValueError(f"Give `{name}`, which says what {tool} acts on.")
    binding = Binding(_gathered, destination, _subject(settings.subject), options)
    call = binding.bind((), arguments, ToolInputs(schema=arguments.keys(), written=arguments))
    shown = call.asked.arguments
    own_fields = {*settings.subject, settings.amount, settings.currency}

    def in_asked_shape(approved: Effect) -> Effect:
        return replace(approved, arguments={name: approved.arguments.get(name, shown[name]) for name in shown})

    def unapplied(approved: Effect) -> list[str]:
        assert call.unapplied
        if not isinstance(approved.arguments, dict):
            return call.unapplied(approved)
        moved = (approved.arguments.keys() ^ shown.keys()) & own_fields
        return sorted({*moved, *call.unapplied(in_asked_shape(approved))})

    async def send_approved(approved: Effect) -> Json:
        removed = shown.keys() - approved.arguments.keys()
        kept = {name: value for name, value in call.send(in_asked_shape(approved)).items() if name not in removed}
        return await send(approved.arguments | kept)

    return replace(call, function=send_approved, send=send_approved, unapplied=unapplied)


def data_subjects(arguments: Json, settings: ToolSettings) -> list[str]:
    """The people whom the call is about, such as `email:pat@example.com`."""
    subjects = []
    for name, kind in settings.data_subjects.items():
        values = given if isinstance(given := arguments.get(name), list) else [given]
        if any(isinstance(value, dict | list) for value in values):
            raise ValueError(f"`{name}` identifies people. Give text, a number, or a list of those.")
        subjects += [f"{kind}:{value}" for value in values if value not in (None, "")]
    return subjects


def _gathered(**arguments: Any) -> Json:
    return arguments


def _subject(names: list[str]) -> str | Callable[..., str]:
    if len(names) == 1:
        return names[0]

    def joined(**arguments: Any) -> str:
        return json.dumps([arguments[name] for name in names], ensure_ascii=False) if names else ANY_SUBJECT

    return joined
