"""LangChain's `create_agent` with the middleware, under a checkpointer that is not Casekeep's and dies with the run."""

from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver

from casekeep_client.langchain import CasekeepMiddleware
from tests.client.frameworks.langchain_agent import scripted_model
from tests.client.frameworks.script import GUARDS, Call, Script
from tests.scenario.driver import Report


def run(task):
    def refund(order: str, amount: str) -> dict:
        """Refund an order."""
        return task.refund(order, amount)

    model = scripted_model(Script([Call(task.call_id, task.arguments)]))
    middleware = [CasekeepMiddleware(GUARDS, workflow=task.workflow)]
    agent = create_agent(model, [refund], middleware=middleware, checkpointer=InMemorySaver())
    state = agent.invoke({"messages": ["Please."]}, {"configurable": {"thread_id": task.reference}})
    if "__interrupt__" in state:
        return Report("paused")
    answer = state["messages"][-2]
    return Report("done" if answer.status == "success" else "not done", answer.content)
