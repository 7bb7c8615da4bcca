"""The OpenAI Agents SDK, with a paused run saved as a `RunState`."""

import asyncio
import json
from pathlib import Path

from agents import Agent, Runner, RunState, function_tool

from casekeep_client.openai_agents import guard_agent, release
from tests.client.frameworks.openai_agent import scripted_model
from tests.client.frameworks.script import GUARDS, Call, Script
from tests.scenario.driver import Report


def run(task):
    return asyncio.run(carry_on(task))


async def carry_on(task):
    @function_tool
    def refund(order: str, amount: str) -> dict:
        """Refund an order."""
        return task.refund(order, amount)

    saved = Path(task.folder, f"{task.arguments['amount']}.json")
    script = Script() if saved.exists() else Script([Call(task.call_id, task.arguments)])
    agent = Agent("Clerk", model=scripted_model(script), tools=[refund])
    guard_agent(agent, GUARDS, workflow=task.workflow, reference=task.reference)
    request = "Please."
    if saved.exists():
        request = await RunState.from_json(agent, json.loads(saved.read_text()))
        await release(request)
    result = await Runner.run(agent, request)
    if result.interruptions:
        saved.write_text(result.to_state().to_string())
        return Report("paused")
    [heard] = script.heard
    return Report("not done" if heard.startswith("Not ") else "done", heard)
