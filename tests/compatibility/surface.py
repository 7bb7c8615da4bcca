"""What programs can call, in one shape: routes, MCP tools and commands.

An operation `takes` and `gives` JSON Schemas. Wording is left out, so that only a change of meaning shows.
"""

import json
import re

from django.core.management import BaseCommand, get_commands, load_command_class
from drf_spectacular.generators import SchemaGenerator

WORDING = {"description", "title", "examples", "example"}
OUR_APPS = {"casekeep", "cases", "core", "reconciliation", "retention"}


def current():
    parts = [routes(SchemaGenerator().get_schema(public=True)), tools(), commands()]
    return json.loads(json.dumps({name: value for part in parts for name, value in part.items()}))


def routes(document):
    found = {f"#{name}": _bare(schema) for name, schema in document["components"]["schemas"].items()}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            parameters = {f"{each['in']} {each['name']}": each for each in operation.get("parameters", ())}
            takes = {name: _bare(each["schema"]) for name, each in parameters.items()}
            required = [name for name, each in parameters.items() if each.get("required")]
            body = operation.get("requestBody", {}).get("content", {}).get("application/json")
            roles = re.search(r"Roles: (.*)\.$", operation.get("description", ""))
            found[f"{method.upper()} {path}"] = {
                "name": operation["operationId"],
                "roles": roles[1].split(", ") if roles else ["anyone"],
                "takes": _object(takes | {"body": _bare(body["schema"]) if body else _object({}, [])}, required),
                "gives": {
                    f"{status} {kind}": _bare(content["schema"])
                    for status, reply in operation["responses"].items()
                    for kind, content in reply.get("content", {"": {"schema": {}}}).items()
                },
            }
    return found


def tools():
    from pydantic import create_model

    from casekeep.integrations.mcp.catalogue import TOOLS
    from core.rules.types import Reply

    found = {}
    for name, tool in TOOLS.items():
        result = create_model("Result", __base__=Reply, notice=str, data=tool.endpoint.reply)
        takes = _bare(tool.input_schema, "#tools take ")
        gives = _bare(result.model_json_schema(mode="serialization"), "#tools give ")
        found |= takes.pop("$defs", {}) | gives.pop("$defs", {})
        found[f"tool {name}"] = {"roles": tool.endpoint.roles, "takes": takes, "gives": {"result": gives}}
    return found


def commands():
    ours = {name: app for name, app in get_commands().items() if app.partition(".")[0] in OUR_APPS}
    return {
        f"casekeep {name}": command(load_command_class(app, name).create_parser("casekeep", name))
        for name, app in ours.items()
    }


def command(parser):
    djangos = BaseCommand().create_parser("casekeep", "")._option_string_actions
    places = [each for each in parser._actions if not each.option_strings]
    arguments = {f"argument {place}": each for place, each in enumerate(places, start=1)}
    arguments |= {flag: each for flag, each in parser._option_string_actions.items() if flag not in djangos}
    required = [name for name, each in arguments.items() if each.required]
    return {"takes": _object({name: _argument(each) for name, each in arguments.items()}, required)}


def _argument(action):
    if action.nargs == 0:
        return {"type": "boolean"}
    one = {"type": "integer" if action.type is int else "string"}
    one |= {"enum": list(action.choices)} if action.choices else {}
    several = [{"type": "array", "items": one}] if action.nargs in ("+", "*") else []
    repeated = [{"type": "repeated"}] if re.search("Append|Extend", type(action).__name__) else []
    return {"anyOf": [one, *several, *repeated]} | ({"default": str(action.default)} if action.default else {})


def _object(properties, required):
    return {"type": "object", "properties": properties, "required": required}


def _bare(schema, prefix="#"):
    if not isinstance(schema, dict):
        return schema
    bare = {}
    for word, value in schema.items():
        if word == "$ref":
            bare[word] = prefix + value.rpartition("/")[2]
        elif word == "$defs":
            bare[word] = {prefix + name: _bare(each, prefix) for name, each in value.items()}
        elif word in ("properties", "patternProperties"):
            bare[word] = {name: _bare(each, prefix) for name, each in value.items()}
        elif word in ("anyOf", "oneOf", "allOf", "prefixItems"):
            bare[word] = [_bare(each, prefix) for each in value]
        elif word not in WORDING:
            bare[word] = value if word in ("default", "const") else _bare(value, prefix)
    return bare


def as_text(surface):
    """A line for each entry, so that a diff shows which ones changed."""
    lines = (f"{json.dumps(name)}:{json.dumps(surface[name], separators=(',', ':'))}" for name in sorted(surface))
    return "{\n" + ",\n".join(lines) + "\n}\n"
