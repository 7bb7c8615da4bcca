"""A worker: the same agent, with CasekeepSaver and a guarded tool. The guard has no readback."""

from typing import Annotated

from langchain_core.tools import InjectedToolArg

from benchmarks.duplicates import agent
from benchmarks.duplicates.job import Job
from casekeep_client import Client
from casekeep_client.langgraph import CasekeepSaver, guarded_tool

job = Job.given()


def refund(order: str, amount: str, idempotency_key: Annotated[str, InjectedToolArg] = "") -> dict:
    """Refund an order."""
    return job.refund(amount, idempotency_key)


tool = guarded_tool(refund, destination="ledger", subject="order", currency="USD")
agent.run(job, tool, CasekeepSaver(Client(), workflow="refunds"))
