"""Pydantic AI, as `test_every_framework` drives it."""

import asyncio

from pydantic_ai import Agent, DeferredToolRequests, Tool
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart, ToolReturnPart
from pydantic_ai.models.function import FunctionModel

from casekeep_client.pydantic_ai import CasekeepCapability, release


def scripted_model(script):
    async def reply(messages, info):
        calls = script.reply(
            heard=[str(part.content) for each in messages for part in each.parts if isinstance(part, ToolReturnPart)],
            instructions=info.instructions,
            parameters=info.function_tools[0].parameters_json_schema["properties"],
        )
        made = [ToolCallPart(call.tool, call.arguments, call.id) for call in calls]
        return ModelResponse(made or [TextPart("That is all.")])

    return FunctionModel(reply)


class Conversation:
    def __init__(self, script, function, guards, *, tool_options=None, **options):
        self.agent = Agent(
            scripted_model(script),
            instructions="Be kind.",
            tools=[function if isinstance(function, Tool) else Tool(function, **tool_options or {})],
            output_type=[str, DeferredToolRequests],
            capabilities=[CasekeepCapability(guards, workflow="refunds", **options)],
        )
        self.result = None

    def ask(self):
        return self._run("Please.", conversation_id="ticket-1")

    def resume(self):
        return self._run(deferred_tool_results=release(self.result.output))

    def approve_in_the_framework(self):
        return self._run(deferred_tool_results=self.result.output.build_results(approve_all=True))

    def _run(self, *prompt, **options):
        history = self.result and ModelMessagesTypeAdapter.validate_json(self.result.all_messages_json())
        self.result = asyncio.run(self.agent.run(*prompt, message_history=history, **options))
        paused = self.result.output.metadata.values() if isinstance(self.result.output, DeferredToolRequests) else ()
        return [wait for each in paused for wait in each["waiting"]]
