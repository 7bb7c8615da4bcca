"""The shape of a policy file, as a JSON Schema. It also tells the reader which values are text."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from pydantic.json_schema import models_json_schema

from cases.rules.policy import Policy
from core.errors import Invalid
from core.rules.types import Key, Request
from reconciliation.actions.destinations import DestinationSettings
from reconciliation.connectors.registry import connector_class

Schema = dict[str, Any]


class PolicyFile(Request):
    """Casekeep's workflows and destinations. Those that the file does not name are left as they are."""

    workflows: dict[Key, Policy] = {}
    """Each policy replaces the stored one."""
    destinations: dict[Key, DestinationSettings] = {}


def json_schema() -> Schema:
    """What the API takes, with this site's connectors, and with what a file may also leave out or leave unquoted."""
    connectors = {}
    for kind in settings.CONNECTORS:
        with suppress(Invalid):
            connectors[kind] = connector_class(kind).settings_model
    models: list[type[Request]] = [PolicyFile, *connectors.values()]
    references, whole = models_json_schema([(model, "validation") for model in models])
    shapes: dict[str, Schema] = whole["$defs"]
    for shape in shapes.values():
        _relax(shape)
    choices = []
    for kind, model in connectors.items():
        shape = shapes[references[model, "validation"]["$ref"].rpartition("/")[2]]
        properties = {"type": {"type": "string", "const": kind}, **shape["properties"]}
        choices.append(shape | {"properties": properties, "required": ["type", *shape["required"]]})
    for reference in {references[model, "validation"]["$ref"] for model in connectors.values()}:
        del shapes[reference.rpartition("/")[2]]
    shapes["DestinationSettings"]["properties"]["connector"]["anyOf"] = [*choices, {"type": "null"}]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **shapes.pop("PolicyFile"), "$defs": shapes}


def _relax(shape: Schema) -> None:
    if fields := shape.get("properties"):
        secret = {name for name, field in fields.items() if field.get("items", field).get("writeOnly")}
        shape["required"] = [name for name in shape.get("required", ()) if name not in secret]
        if "fresh_read" in fields:
            fields["fresh_read"]["anyOf"].append({"type": "boolean"})
        if shape["title"] == "Money":
            fields["amount"]["type"] = ["string", "number"]
