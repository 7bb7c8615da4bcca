"""MkDocs hooks. A line `<!-- generated: NAME -->` in a page becomes reference text that is read from the code.

Casekeep's modules are imported inside the functions, because Django must be set up first.
"""

import inspect
import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import django
import griffe
from django.core.management import BaseCommand
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from pydantic import BaseModel

CHECKOUT = Path(__file__).resolve().parents[1]
# Files outside docs/ that pages link to. The site gets a copy of each.
LINKED_FILES = ("CHANGELOG.md", "client/examples/*.*", "client-ts/examples/*.*", "deploy/*.*")


def on_startup(**_: Any) -> None:
    # Loading the settings writes a secret key, which must not land in anybody's real home.
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(CASEKEEP_HOME=home, DJANGO_SETTINGS_MODULE="casekeep.settings")
        django.setup()


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for pattern in LINKED_FILES:
        for path in CHECKOUT.glob(pattern):
            files.append(File.generated(config, path.relative_to(CHECKOUT).as_posix(), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    # On the site, the linked files are beside the pages, and not one folder above them.
    markdown = re.sub(r"\]\(\.\./(?=(\.\./)*(CHANGELOG\.md|client(-ts)?/|deploy/))", "](", markdown)
    return re.sub(r"<!-- generated: (\w+) -->", lambda found: "\n\n".join(GENERATORS[found[1]]()), markdown)


def table(headings: list[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(' '.join(cell.split()) for cell in line)} |" for line in lines)


def commands() -> Iterator[str]:
    from casekeep.management.listing import own_commands

    common = {action.dest for action in BaseCommand().create_parser("casekeep", "")._actions}
    for name, command in own_commands().items():
        parser = command.create_parser("casekeep", name)
        own = [action for action in parser._actions if action.dest not in common]
        formatter = parser.formatter_class(parser.prog, width=76)
        formatter.add_usage(None, own, [], prefix="")
        yield f"## {name}\n\n{command.help}\n\n```text\n{formatter.format_help().strip()}\n```"
        if rows := [(f"`{(each.option_strings or [each.dest])[0]}`", each.help) for each in own if each.help]:
            yield table(["Argument", "Meaning"], rows)


def routes() -> Iterator[str]:
    from casekeep.api import GROUPS

    for tag in dict.fromkeys(group.tag for group in GROUPS):
        endpoints = [endpoint for group in GROUPS if group.tag == tag for endpoint in group.endpoints]
        rows = [(_route(each), inspect.getdoc(each.handler) or "", ", ".join(each.roles)) for each in endpoints]
        yield f"## {tag}"
        yield table(["Route", "What it does", "Roles"], rows)


def _route(endpoint: Any) -> str:
    path = re.sub(r"<\w+:(\w+)>", r"{\1}", endpoint.path)
    return f"`{endpoint.method} /{path}`"


def mcp_tools() -> Iterator[str]:
    from casekeep.integrations.mcp.catalogue import TOOLS

    yield table(["Tool", "Route"], [(f"`{name}`", _route(tool.endpoint)) for name, tool in TOOLS.items()])


def blockers() -> Iterator[str]:
    from cases.rules.blockers import Code

    rows = [(f"`{code}`", f"`{code.verdict}`" if code.verdict else "", code.cleared_by, code.remedy) for code in Code]
    yield table(["Blocker", "Verdict", "Usually cleared by", "Usual remedy"], rows)


def metrics() -> Iterator[str]:
    from casekeep.dashboard.metrics.catalogue import METRICS

    rows = [(f"`{key}`", metric.definition, metric.denominator) for key, metric in METRICS.items()]
    yield table(["Key", "Definition", "Out of"], rows)


def jobs() -> Iterator[str]:
    from core.jobs import registered
    from core.web.display.quantities import duration

    rows = [(f"`{name}`", duration(job.every), duration(job.late_after)) for name, job in sorted(registered().items())]
    yield table(["Job", "Runs every", "Is late after"], rows)


def gauges() -> Iterator[str]:
    from casekeep.operations.monitoring.gauges import GAUGES

    yield table(["Gauge", "Meaning"], [(f"`casekeep_{name}`", meaning) for name, meaning in GAUGES.items()])


def notice_types() -> Iterator[str]:
    from casekeep.dashboard.notices.kinds import Kind

    yield table(["`type`", "Meaning"], [(f"`notice.{kind}`", kind.headline) for kind in Kind])


def page_tools() -> Iterator[str]:
    from core.admin.base import RoleAdmin
    from core.admin.operations import Operation
    from core.web import binding, pages

    yield f"## A page that changes something\n\n{inspect.getdoc(binding)}"
    tools = [pages.page, binding.form_page, binding.shows, binding.Shown.press, RoleAdmin, Operation]
    rows = [(f"`{each.__module__}.{each.__qualname__}`", inspect.getdoc(each) or "") for each in tools]
    yield "## Views and admin sections"
    yield table(["Name", "Meaning"], rows)


def connector_members() -> Iterator[str]:
    base = griffe.visit("base", path := CHECKOUT / "reconciliation/connectors/base.py", path.read_text())
    yield _members(base["Connector"].members)


def _members(members: Mapping[str, Any]) -> str:
    public = {name: each for name, each in members.items() if not name.startswith("_")}
    return table(
        ["Name", "Meaning"], [(f"`{name}`", each.docstring.value) for name, each in public.items() if each.docstring]
    )


def connector_settings() -> Iterator[str]:
    from reconciliation.connectors.registry import connector_class

    for kind in ("http", "stripe", "caldav"):
        yield f"## Type `{kind}`"
        yield table(["Setting", "Default", "Meaning"], _settings(connector_class(kind).settings_model))


def _settings(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for name, field in model.model_fields.items():
        options = get_args(field.annotation)
        nested = next((each for each in options if isinstance(each, type) and issubclass(each, BaseModel)), None)
        default = (
            "required" if field.is_required() else "" if field.default is None else f"`{json.dumps(field.default)}`"
        )
        choices = options and all(isinstance(each, str) for each in options) and f"One of {', '.join(options)}."
        yield f"`{prefix}{name}`", default, field.description or choices or (nested and nested.__doc__) or ""
        if nested:
            yield from _settings(nested, f"{prefix}{name}.")


def policy_fields() -> Iterator[str]:
    from cases.rules.policy import ActionRule, Cap, Policy, Tier

    for title, model in [("A policy", Policy), ("A rule", ActionRule), ("A tier", Tier), ("A cap", Cap)]:
        schema = model.model_json_schema(mode="serialization")
        rows = []
        for name, field in schema["properties"].items():
            default = _code(json.dumps(field["default"])) if field.get("default") is not None else ""
            values = schema["$defs"][field["$ref"].rpartition("/")[2]] if "$ref" in field else field
            choices = f"One of {', '.join(map(_code, values['enum']))}. " if "enum" in values else ""
            required = name in schema.get("required", ())
            rows.append((f"`{name}`", "required" if required else default, choices + field.get("description", "")))
        yield f"### {title}"
        yield table(["Field", "Default", "Meaning"], rows)


def paging() -> Iterator[str]:
    from reconciliation.rules.paging import STYLES

    rows = [
        (
            f"`{name}`",
            style.label,
            _code(style.next_field),
            _code(style.parameter),
            _code(style.more_field or style.last_field),
        )
        for name, style in STYLES.items()
    ]
    yield table(["`paging`", "Style", "Read from the answer", "Request parameter", "Flag that marks the end"], rows)


def _code(text: str) -> str:
    return f"`{text}`" if text else ""


def client() -> Iterator[str]:
    package = griffe.load("casekeep_client", search_paths=[CHECKOUT / "client"])
    guard_options = package["case.GuardOptions"]
    for title, holder in [
        ("Methods of a client", package["Client"]),
        ("Methods of a case", package["Case"]),
        ("Options of a guard", guard_options),
        ("Options of a record", package["context.RecordOptions"]),
        ("Fields of a result", package["Result"]),
        ("Methods of the pytest fixture", package["testing.sandbox.Sandbox"]),
    ]:
        yield f"## {title}"
        yield _members(holder.all_members)
    errors = [each for each in package["errors"].classes.values() if not each.is_alias and not each.is_private]
    rows = [(f"`{each.name}`", f"`{each.bases[0]}`", each.docstring.value if each.docstring else "") for each in errors]
    yield "## Exceptions"
    yield table(["Name", "Subclass of", "Meaning"], rows)


GENERATORS = {
    each.__name__: each
    for each in (
        blockers,
        client,
        commands,
        connector_members,
        connector_settings,
        gauges,
        jobs,
        mcp_tools,
        metrics,
        notice_types,
        page_tools,
        paging,
        policy_fields,
        routes,
    )
}
