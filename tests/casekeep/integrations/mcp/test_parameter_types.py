"""Hosts that go by a parameter's type, and hosts that send JSON as text."""

import json

from casekeep.integrations.mcp.catalogue import TOOLS
from tests.casekeep.integrations.mcp.test_serving import call
from tests.support.world import REFUND


def test_every_parameter_has_a_type():
    for tool in TOOLS.values():
        for name, schema in tool.input_schema["properties"].items():
            assert all({"type", "$ref"} & each.keys() for each in schema.get("anyOf", [schema])), (tool.name, name)


def test_json_sent_as_text_is_decoded_where_an_object_or_a_list_belongs(world):
    case, text = world.open(), '{"to": "pat"}'
    leased = {"case_id": case.id, "lease": case.lease}
    call(world.agent, "propose_effect", outcome="refund", arguments=text, **leased, **REFUND)
    findings = json.dumps([{"key": "lamp", "text": text}])
    call(world.agent, "write_checkpoint", state="working", summary=text, data="[1, 2", findings=findings, **leased)
    read = case.read()
    assert read["outcomes"][0]["proposal"]["arguments"] == {"to": "pat"}
    assert (read["checkpoint"]["summary"], read["checkpoint"]["data"], read["findings"][0]["text"]) == (
        text,
        "[1, 2",
        text,
    )
