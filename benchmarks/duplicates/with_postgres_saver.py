"""A worker: LangGraph with PostgresSaver."""

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.prebuilt import ToolRuntime

from benchmarks.duplicates import agent
from benchmarks.duplicates.job import Job, peer_database

job = Job.given()


def refund(order: str, amount: str, runtime: ToolRuntime) -> dict:
    """Refund an order."""
    return job.refund(amount, f"{runtime.execution_info.task_id}:{runtime.tool_call_id}")


with PostgresSaver.from_conn_string(peer_database()) as saver:
    saver.setup()
    agent.run(job, refund, saver)
