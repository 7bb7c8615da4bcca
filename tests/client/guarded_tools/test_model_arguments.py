"""An approval binds all that a model can fill in, and shows no credential."""

import json
from pathlib import Path
from typing import Annotated

from langchain_core.tools import StructuredTool
from langgraph.prebuilt import InjectedState
from pydantic import BaseModel, Field, SecretStr

from casekeep_client.hiding import fingerprint
from casekeep_client.langgraph import guarded_tool
from tests.client.guarded_tools.conftest import GUARD, agent, answers, call, waiting


class Card(BaseModel):
    holder: str
    pin: SecretStr
    number: str = Field(exclude=True)


def reviewed(thread):
    [outcome] = thread.case.read()["outcomes"]
    return outcome["proposal"]["arguments"]


def test_each_change_by_the_model_needs_a_new_approval(thread_of):
    sent = []

    def refund(order: str, amount: str, token: str, password: str, memo: str, login: dict, card: Card) -> dict:
        """Refund an order."""
        sent.append((token, password, memo, login, card.pin.get_secret_value(), card.number))
        return {"echo": password}

    card = {"holder": "Pat", "pin": "made-up-pin", "number": "made-up-number"}
    args = {
        "token": "USDC",
        "password": "made-up-1",
        "memo": "made-up-2",
        "login": {"secret": "made-up-3"},
        "card": card,
    }
    thread = thread_of(agent([guarded_tool(refund, hidden=["memo"], **GUARD)]))
    [wait] = waiting(thread.ask(call(**args)))
    assert reviewed(thread)["token"] == "USDC"
    assert "made-up" not in json.dumps(reviewed(thread))

    changes = [
        {"token": "WETH"},
        {"password": "made-up-other"},
        {"memo": "made-up-other"},
        {"login": {"secret": "made-up-other"}},
    ]
    changes += [
        {"card": card | {"pin": "made-up-other"}},
        {"card": card | {"pin": "made-up-other", "number": "made-up-other"}},
    ]
    for change in changes:
        args |= change
        thread.approve(wait)
        thread.edit(thread.graph.get_state(thread.config), call(**args))
        [wait] = waiting(thread.resume())
    thread.approve(wait)
    thread.resume()
    assert sent == [
        ("WETH", "made-up-other", "made-up-other", {"secret": "made-up-other"}, "made-up-other", "made-up-other")
    ]
    assert "made-up" not in json.dumps(thread.case.read())


def test_a_credential_that_the_program_supplies_stays_hidden_and_may_change(thread_of):
    class Desk(agent([]).state_schema):
        key: str

    sent = []

    def refund(order: str, amount: str, token: Annotated[str, InjectedState("key")], auth: str = "made-up-default"):
        """Refund an order."""
        sent.append(token)

    thread = thread_of(agent([guarded_tool(refund, **GUARD)], Desk))
    thread.graph.update_state(thread.config, {"key": "made-up-1"}, as_node="tools")
    [wait] = waiting(thread.ask(call(token="forged")))
    assert list(reviewed(thread)) == ["auth"] and "made-up" not in reviewed(thread)["auth"]
    thread.approve(wait)
    thread.graph.update_state(thread.config, {"key": "made-up-2"}, as_node="model")
    assert (answers(thread.resume())[0].status, sent) == ("success", ["made-up-2"])


def test_an_argument_beyond_a_loose_schema_is_bound_too(thread_of):
    def refund(order, amount, **more):
        pass

    tool = StructuredTool(name="refund", description="Refund.", args_schema={"properties": {}}, func=refund)
    thread = thread_of(agent([guarded_tool(tool, **GUARD)]))
    thread.ask(call(token="USDC", authorization="Bearer made-up-made-up"))
    assert reviewed(thread)["token"] == "USDC" and reviewed(thread)["authorization"].startswith("[hidden")


def test_a_hidden_parameter_needs_no_json_form():
    fingerprints = [fingerprint(each, "name") for each in (Path("a"), Path("b"), SecretStr("a"), SecretStr("b"))]
    assert len(set(fingerprints)) == 4
    assert fingerprint(object(), "connection") == fingerprint(object(), "connection")


def test_an_edit_of_the_order_is_a_revision_of_the_same_call(thread_of, shop):
    thread = thread_of(agent([shop.tool()]))
    thread.approve(*waiting(thread.ask()))
    thread.edit(thread.graph.get_state(thread.config), call("order-2"))
    assert [(wait["for"], wait["revision"]) for wait in waiting(thread.resume())] == [("approval", 2)]
