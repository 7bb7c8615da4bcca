"""LangChain, as `test_every_framework` drives it."""

import asyncio
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import ToolRetryMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from casekeep_client.langchain import CasekeepMiddleware


class ScriptedChat(BaseChatModel):
    script: Any

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        calls = self.script.reply(
            heard=[each.content for each in messages if each.type == "tool"],
            instructions="".join(each.text for each in messages if each.type == "system"),
            parameters={},
        )
        tool_calls = [{"name": call.tool, "args": call.arguments, "id": call.id} for call in calls]
        return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=tool_calls))])


def scripted_model(script):
    return ScriptedChat(script=script)


class Conversation:
    def __init__(self, script, function, guards, *, subjects=(), checkpointer=None, **options):
        middleware = [
            ToolRetryMiddleware(initial_delay=0, on_failure="error"),
            CasekeepMiddleware(guards, workflow="refunds", **options),
        ]
        self.agent = create_agent(
            scripted_model(script),
            [function],
            system_prompt="Be kind.",
            middleware=middleware,
            checkpointer=checkpointer or InMemorySaver(),
        )
        self.config = {"configurable": {"thread_id": "ticket-1", "casekeep_subjects": subjects}}
        self.blocking = not asyncio.iscoroutinefunction(function)

    def ask(self):
        return self._run({"messages": ["Please."]})

    def resume(self):
        return self._run(None)

    def approve_in_the_framework(self):
        approval = {"decisions": [{"type": "approve"}]}
        return self._run(Command(resume={each.id: approval for each in self.interrupts}))

    def _run(self, request):
        if self.blocking:
            state = self.agent.invoke(request, self.config)
        else:
            state = asyncio.run(self.agent.ainvoke(request, self.config))
        self.interrupts = state.get("__interrupt__", ())
        return [wait for each in self.interrupts for wait in each.value["waiting"]]
