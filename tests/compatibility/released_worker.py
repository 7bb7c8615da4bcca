"""A worker that uses only what the first release documented. Run as a script, it prints what it saw as JSON."""

import json
import sys
from contextlib import suppress
from decimal import Decimal

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

import casekeep_client
from casekeep_client import Blocked, CasekeepError, Client
from casekeep_client.langgraph import CasekeepSaver, guarded_tool

GUARD = {"destination": "Shop", "subject": "order", "currency": "USD"}


class Worker:
    def __init__(self, url, agent_token, reviewer_token):
        self.client, self.reviewer, self.paid = Client(url, agent_token), Client(url, reviewer_token), []
        builder = StateGraph(MessagesState).add_node("model", self.model)
        builder.add_node("tools", ToolNode([guarded_tool(self.refund, **GUARD), guarded_tool(self.swap, **GUARD)]))
        builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
        self.graph = builder.compile(CasekeepSaver(self.client, workflow="refunds"))

    def refund(self, order: str, amount: str, note: str = "Broken") -> dict:
        """Refund an order."""
        if order == "lost":
            raise TimeoutError
        self.paid.append([order, str(amount)])
        return {"status": "failed" if order == "declined" else "paid", "amount": str(amount)}

    def swap(self, order: str, amount: str, token: str) -> dict:
        """Refund an order in a coin."""
        return self.refund(order, amount)

    def model(self, state):
        last = state["messages"][-1]
        return {
            "messages": [AIMessage("", tool_calls=[] if isinstance(last, ToolMessage) else [json.loads(last.text)])]
        }

    def approve(self, proposal, revision, **fields):
        # An amount that cannot be lowered is answered with 409, and goes back to the worker.
        with suppress(Blocked):
            self.reviewer.request("POST", f"/proposals/{proposal}/approve", {"revision": revision, **fields})

    def call(self, order, note="Broken", **approval):
        """What a guarded call gives before its approval, after it, and when it is made again."""
        seen = []
        with self.client.case("refunds", reference=order, objective="Refund a lamp.") as case:
            case.checkpoint("assessed", summary="It is cracked.", sources=[{"uri": f"crm://{order}", "version": "1"}])
            for _ in range(3):
                try:
                    seen.append(case.guard(self.refund, **GUARD)(order, Decimal("40.00"), note).receipt["amount"])
                except CasekeepError as error:
                    if not seen:
                        self.approve(error.proposal.id, error.proposal.revision, **approval)
                    seen.append(type(error).__name__)
        return seen

    def ask(self, order, name="refund", **more):
        """Start a thread, and approve the call that it stops for."""
        call = {"name": name, "id": "call-1", "args": {"order": order, "amount": "40.00", **more}}
        state = self.graph.invoke({"messages": [HumanMessage(json.dumps(call))]}, _config(order))
        [wait] = state["__interrupt__"][0].value["waiting"]
        self.approve(wait["proposal"], wait["revision"])

    def resume(self, order, *, replay=False):
        """What the thread waits for, or else the tool's answer."""
        config = _config(order)
        if replay:
            config = [each for each in self.graph.get_state_history(config) if each.next == ("tools",)][-1].config
        state = self.graph.invoke(None, config)
        if stopped := state.get("__interrupt__"):
            return stopped[0].value["waiting"][0]["for"]
        return json.loads(state["messages"][-2].content)["status"]


def _config(order):
    return {"configurable": {"thread_id": f"thread-{order}", "casekeep_subjects": ["email:pat@example.com"]}}


def main():
    worker = Worker(*sys.argv[1:])
    calls = {
        "plain": worker.call("plain"),
        "lowered": worker.call("lowered", amount="15.00"),
        "sent back": worker.call("sent back", "$40.00", amount="15.00"),
        "declined": worker.call("declined"),
        "edited": worker.call("edited", arguments={"note": "Cracked"}),
    }
    for order in ("sent", "approved", "lost"):
        worker.ask(order)
    worker.ask("swapped", "swap", token="USDC")
    threads = {order: worker.resume(order) for order in ("sent", "lost", "swapped")}
    threads["replayed"] = worker.resume("sent", replay=True)
    print(json.dumps({"from": casekeep_client.__file__, "calls": calls, "threads": threads, "paid": worker.paid}))


if __name__ == "__main__":
    main()
