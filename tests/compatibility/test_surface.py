import json
import shutil
from argparse import ArgumentParser
from copy import deepcopy
from typing import Annotated, Any, Literal

import pytest
from drf_spectacular.generators import SchemaGenerator
from pydantic import Field, create_model

from core.api import routes
from core.rules.roles import REVIEWERS, WORKERS
from core.rules.types import Reply, Request
from tests.compatibility import client, surface
from tests.compatibility.baselines import CLIENT, CLIENT_SOURCE, SERVER
from tests.compatibility.breaks import breaks


@pytest.fixture(scope="module")
def today():
    return surface.current()


def test_no_released_route_tool_or_command_is_broken(today):
    released = json.loads(SERVER.read_text())
    assert {"POST /api/v1/cases", "tool open_case", "casekeep add_user"} <= released.keys()
    assert breaks(released, today) == []


def test_no_released_name_of_the_client_is_broken():
    assert "class CasekeepSaver" in CLIENT.read_text()
    assert client.breaks(CLIENT.read_text(), client.outline(CLIENT_SOURCE)) == []


Short, Colour = Annotated[str, Field(max_length=10)], Literal["red", "green"]
TAKES = {"name": (Short, ...), "colour": (Colour | None, None), "tags": (list[Short], []), "data": (Any, None)}
GIVES = {"id": (int, ...), "colour": (Colour, ...), "parts": (list[create_model("Part", size=int)], ...)}
ASKS = {"limit": (Annotated[int, Field(le=200)], 50)}


def api(*, route="things", status=201, roles=WORKERS, takes=(), gives=(), asks=()):
    """A real route, through the real generator. A field that is changed to None is removed."""

    def model(name, base, fields, changes):
        kept = {k: v for k, v in (fields | dict(changes)).items() if v}
        return create_model(name, __base__=base, __config__={"use_attribute_docstrings": False}, **kept)

    Body, Query = model("Body", Request, TAKES, takes), model("Query", Request, ASKS, asks)
    Thing, group = model("Thing", Reply, GIVES, gives), routes.Routes("Things")

    def show(row, by) -> Thing: ...

    @group.post(route, roles, show=show, status=status)
    def make(body: Body): ...

    @group.get(route, roles)
    def find(query: Query) -> Thing: ...

    return surface.routes(SchemaGenerator(patterns=routes.urlpatterns(group)).get_schema(public=True))


BREAKING = {
    "POST /things: is gone": {"route": "items"},
    "no longer answers 201": {"status": 200},
    "no longer serves agent": {"roles": REVIEWERS},
    "body.tags is gone": {"takes": {"tags": None}},
    "body.size is now required": {"takes": {"size": (int, ...)}},
    "body.colour is now required": {"takes": {"colour": (Colour | None, ...)}},
    "body.colour no longer takes null": {"takes": {"colour": (Colour, "red")}},
    "body.colour has lost the value green": {"takes": {"colour": (Literal["red"] | None, None)}},
    "body.name has a narrower maxLength": {"takes": {"name": (Annotated[str, Field(max_length=9)], ...)}},
    "body.name has lost the value (any)": {"takes": {"name": (Colour, ...)}},
    "body.tags[] has a narrower pattern": {"takes": {"tags": (list[Annotated[Short, Field(pattern="a")]], [])}},
    "body.tags has another default": {"takes": {"tags": (list[Short], ["new"])}},
    "body.data no longer takes any value": {"takes": {"data": (dict | None, None)}},
    "query limit is gone": {"asks": {"limit": None}},
    "query limit has a narrower maximum": {"asks": {"limit": (Annotated[int, Field(le=100)], 50)}},
    "query q is now required": {"asks": {"q": (str, ...)}},
    "json.id is gone": {"gives": {"id": None}},
    "json.id may now be null": {"gives": {"id": (int | None, ...)}},
    "json.id may now be string": {"gives": {"id": (str, ...)}},
    "json.colour has lost the value red": {"gives": {"colour": (Literal["green", "blue"], ...)}},
    "json.parts[].size is gone": {"gives": {"parts": (list[create_model("Part", length=int)], ...)}},
}


@pytest.mark.parametrize("said", BREAKING)
def test_a_breaking_change_to_a_route_is_named(said):
    assert said in "\n".join(breaks(api(), api(**BREAKING[said])))


def test_additions_and_renamed_schemas_pass():
    wider, piece = Literal["red", "green", "blue"], create_model("Piece", size=int, weight=int)
    takes = {"name": (str | int, "thing"), "colour": (wider | None, None), "note": (str, "")}
    gives = {"colour": (wider, ...), "parts": (list[piece], ...), "note": (str | None, ...)}
    assert breaks(api(), api(takes=takes, gives=gives, asks={"q": (str, "")}) | api(route="items")) == []


def test_a_breaking_change_to_a_tool_is_named(today):
    changed = deepcopy(today)
    del changed["tool pause_case"], changed["#tools give Permission"]["properties"]["may_send"]
    changed["tool find_cases"]["takes"]["required"] = ["q"]
    assert sorted(breaks(today, changed)) == [
        "tool dispatch_effect: result.data.may_send is gone",
        "tool find_cases: request.q is now required",
        "tool pause_case: is gone",
    ]


def test_a_breaking_change_to_a_command_is_named():
    def command(**changes):
        parser, role = ArgumentParser(), {"action": "append", "choices": ["a", "b"]}
        for name, options in ({"name": {}, "--role": role, "--json": {"action": "store_true"}} | changes).items():
            if options is not None:
                parser.add_argument(name, **options)
        return {"add": surface.command(parser)}

    for said, changes in {
        "--json is gone": {"--json": None},
        "--json no longer takes boolean": {"--json": {}},
        "--role has lost the value b": {"--role": {"action": "append", "choices": ["a"]}},
        "--role no longer takes repeated": {"--role": {}},
        "argument 2 is now required": {"file": {}},
    }.items():
        assert breaks(command(), command(**changes)) == [f"add: request.{said}"]
    assert breaks(command(), command(**{"--quiet": {}, "file": {"nargs": "?"}})) == []


def test_a_breaking_change_to_the_client_is_named_and_an_addition_is_not(tmp_path):
    package = shutil.copytree(CLIENT_SOURCE / "casekeep_client", tmp_path / "casekeep_client")
    for file, before, after in [
        ("__init__.py", '    "TooLarge",\n', ""),
        ("errors.py", "class Blocked(Conflict)", "class Blocked(CasekeepError)"),
        ("errors.py", 'code = "erased"', 'code = "gone"'),
        ("errors.py", "attempt_id: str, attempt_status: str", "attempt_status: str, attempt_id: str"),
        ("errors.py", "class NotFound(CasekeepError):\n", "class NotFound(CasekeepError):\n    added = 1\n"),
        ("client.py", "async def __aenter__", "def __aenter__"),
        ("langgraph/saver.py", "def delete_thread(self, thread_id: str", "def delete_thread(self, thread_id: str, why"),
    ]:
        source = (package / file).read_text()
        assert before in source
        (package / file).write_text(source.replace(before, after))
    found = "\n".join(client.breaks(CLIENT.read_text(), client.outline(tmp_path)))
    for name in ("TooLarge:", "Blocked:", "Erased.code:", "OutcomeUnknown.__init__:", "__aenter__:", "delete_thread:"):
        assert name in found
    assert "NotFound" not in found
