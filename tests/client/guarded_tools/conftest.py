"""A real graph with a scripted model, a real Casekeep over HTTP, and the ledger as the destination."""

from uuid import uuid4

import httpx
import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langsmith import tracing_context

from casekeep_client import Client
from casekeep_client.langgraph import CasekeepSaver, guarded_tool
from tests.support.ledger import running_ledger
from tests.support.world import Work

GUARD = {"destination": "shop", "subject": "order", "currency": "USD"}


class Rejected(Exception):
    pass


class Shop:
    """One test's entries in the ledger. `then` runs after each commit."""

    def __init__(self, ledger):
        self.ledger, self.reference, self.calls, self.then = ledger, str(uuid4()), 0, lambda: None

    def refund(self, order: str, amount: str) -> dict:
        """Refund an order."""
        self.calls += 1
        body = {"reference": self.reference, "order": order, "amount": amount}
        reply = self.ledger.client.post("/effects", json=body)
        if reply.status_code == 422:
            raise Rejected(reply.json()["error"])
        self.then()
        return {"refunded": amount}

    def lose_answers(self):
        def lose():
            raise httpx.ReadTimeout("No answer.")

        self.then = lose

    def paid(self):
        return sorted(tuple(entry["effect"].values()) for entry in self.ledger.entries(reference=self.reference))

    def find(self, effect):
        return next(({"amount": amount} for order, amount in self.paid() if order == effect.subject), None)

    def tool(self, **options):
        return guarded_tool(self.refund, **GUARD, **options)


def call(order="order-1", amount="40.00", id="call-1", name="refund", **more):
    return {"name": name, "args": {"order": order, "amount": amount, **more}, "id": id}


def agent(tools, state=MessagesState, **message):
    """The "model" makes the calls that the user's message holds, and stops once they are answered."""

    def model(state):
        last = state["messages"][-1]
        calls = [] if isinstance(last, ToolMessage) else last.additional_kwargs["calls"]
        return {"messages": [AIMessage("", tool_calls=calls, **message)]}

    # With this setting, any exception that left a tool would reach the model as an invitation to try again.
    node = ToolNode(tools, handle_tool_errors=True) if isinstance(tools, list) else tools
    builder = StateGraph(state).add_node("model", model, input_schema=state).add_node("tools", node)
    return builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")


def asking(*calls):
    return {"messages": [HumanMessage("Please.", additional_kwargs={"calls": list(calls)})]}


def waiting(state):
    return [each for interrupt in state.get("__interrupt__", ()) for each in interrupt.value["waiting"]]


def answers(state):
    return [message for message in state["messages"] if isinstance(message, ToolMessage)]


class Thread:
    def __init__(self, world, saver, builder):
        self.world, self.saver, self.graph = world, saver, builder.compile(saver)
        self.config = {"configurable": {"thread_id": "ticket-1"}}

    def ask(self, *calls):
        return self.graph.invoke(asking(*calls or [call()]), self.config)

    def resume(self, command=None):
        return self.graph.invoke(command, self.config)

    def approve(self, *waits, **fields):
        for wait in waits:
            self.world.approve({"id": wait["proposal"], "revision": wait["revision"]}, **fields)

    def before(self, node):
        """The earliest point in the thread's history at which that node was next."""
        return [state for state in self.graph.get_state_history(self.config) if state.next == (node,)][-1]

    def edit(self, state, *calls):
        """Change the calls of that state's last message, and return the config to go on from."""
        message = state.values["messages"][-1].model_copy(update={"tool_calls": list(calls)})
        return self.graph.update_state(state.config, {"messages": [message]}, as_node="model")

    @property
    def case(self):
        return Work(self.world, self.saver.case_id(self.config), self.world.agent)


@pytest.fixture(autouse=True)
def untraced():
    with tracing_context(enabled=False):
        yield


@pytest.fixture(scope="package")
def ledger(tmp_path_factory):
    with running_ledger(tmp_path_factory.mktemp("ledger") / "ledger.sqlite") as ledger:
        yield ledger


@pytest.fixture
def shop(ledger):
    return Shop(ledger)


@pytest.fixture
def thread_of(world, live_server):
    with Client(live_server.url, world.agent.token, retry_for=0) as client:
        yield lambda builder: Thread(world, CasekeepSaver(client, workflow="refunds"), builder)


@pytest.fixture
def unreviewed(world):
    world.policy(actions={"refund": {"approvals": 0}})
