"""Pydantic AI, with a paused run saved as its messages."""

from pathlib import Path

from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import ModelMessagesTypeAdapter

from casekeep_client.pydantic_ai import CasekeepCapability
from tests.client.frameworks.pydantic_agent import scripted_model
from tests.client.frameworks.script import GUARDS, Call, Script
from tests.scenario.driver import Report

# Each run would otherwise build this for itself.
ModelMessagesTypeAdapter.rebuild()


def run(task):
    def refund(order: str, amount: str) -> dict:
        """Refund an order."""
        return task.refund(order, amount)

    saved = Path(task.folder, f"{task.arguments['amount']}.json")
    script = Script() if saved.exists() else Script([Call(task.call_id, task.arguments)])
    agent = Agent(
        scripted_model(script),
        tools=[refund],
        output_type=[str, DeferredToolRequests],
        capabilities=[CasekeepCapability(GUARDS, workflow=task.workflow)],
    )
    if saved.exists():
        history = ModelMessagesTypeAdapter.validate_json(saved.read_bytes())
        results = DeferredToolResults(approvals={task.call_id: True})
        result = agent.run_sync(message_history=history, deferred_tool_results=results)
    else:
        result = agent.run_sync("Please.", conversation_id=task.reference)
    if isinstance(result.output, DeferredToolRequests):
        saved.write_bytes(result.all_messages_json())
        return Report("paused")
    [answer] = result.all_messages()[-2].parts
    return Report("done" if answer.outcome == "success" else "not done", str(answer.content))
