"""The OpenAI Agents SDK, as `test_every_framework` drives it."""

import asyncio

from agents import Agent, Runner, RunState, function_tool, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from casekeep_client.openai_agents import guard_agent, release

MAX_TURNS = 20

set_tracing_disabled(True)


def scripted_model(script):
    def reply(request):
        calls = script.reply(
            heard=[each["output"] for each in request.input if each.get("type") == "function_call_output"],
            instructions=request.system_instructions,
            parameters=request.tools[0].params_json_schema["properties"],
        )
        made = [function_call(call.tool, call.arguments, call_id=call.id) for call in calls]
        return made or [assistant_message("That is all.")]

    return ScriptedModel([ModelStep.respond(reply) for _ in range(MAX_TURNS)])


class Conversation:
    def __init__(self, script, function, guards, *, tool_options=None, hooks=None, **options):
        tool = function_tool(function, **tool_options or {})
        self.agent = Agent("Clerk", instructions="Be kind.", model=scripted_model(script), tools=[tool], hooks=hooks)
        guard_agent(self.agent, guards, workflow="refunds", reference=lambda context: context["ticket"], **options)
        self.context, self.result = {"ticket": "ticket-1"}, None

    def ask(self):
        history = self.result.to_input_list() if self.result else []
        return asyncio.run(self._run([*history, {"role": "user", "content": "Please."}]))

    def resume(self):
        return asyncio.run(self._resume(forge=False))

    def approve_in_the_framework(self):
        return asyncio.run(self._resume(forge=True))

    async def _resume(self, forge):
        state = await RunState.from_string(self.agent, self.result.to_state().to_string())
        await release(state, self.context)
        for item in state.get_interruptions() if forge else ():
            state.approve(item, always_approve=True)
        return await self._run(state)

    async def _run(self, request):
        self.result = await Runner.run(self.agent, request, context=self.context)
        paused = await release(self.result.to_state(), self.context) if self.result.interruptions else []
        return [wait for each in paused for wait in each["waiting"]]
