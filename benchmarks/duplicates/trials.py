"""Kill a worker once the destination has committed, recover it, and count what the ledger holds."""

import os
import subprocess
from dataclasses import dataclass, replace
from uuid import uuid4

import httpx

from benchmarks.duplicates.job import Job
from casekeep.operations.embedded.processes import wait_until
from tests.support.instance import CHECKOUT, TIMEOUT_SECONDS
from tests.support.ledger import Ledger

# With none of these set, neither peer traces, reports or connects to a hosted service.
PEER_SETTINGS = ("LANGSMITH_", "LANGCHAIN_", "DBOS", "OTEL_")


@dataclass(frozen=True)
class System:
    name: str
    worker: str
    keys_honoured: bool = False


POSTGRES_SAVER = System("LangGraph with PostgresSaver", "with_postgres_saver")
DBOS = System("DBOS", "with_dbos")
CASEKEEP = System("LangGraph with Casekeep", "with_casekeep")
SYSTEMS = [POSTGRES_SAVER, DBOS, CASEKEEP, *(replace(peer, keys_honoured=True) for peer in (POSTGRES_SAVER, DBOS))]


@dataclass(frozen=True)
class Row:
    system: str
    destination_honours_keys: bool
    trials: int
    finished: int
    entries: int
    duplicates: int


class TrialFailed(Exception):
    """A trial did not go as the method says, so its count would mean nothing."""


class Comparison:
    def __init__(self, ledger: Ledger, *, peer_database: str, url: str, agent_token: str, admin_token: str) -> None:
        self.ledger, self.api, self.agent_token = ledger, f"{url}/api/v1", agent_token
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(PEER_SETTINGS)}
        self.env |= {"PEER_DATABASE_URL": peer_database, "CASEKEEP_URL": url, "CASEKEEP_TOKEN": agent_token}
        self.env["PYTHONPATH"] = str(CHECKOUT / "client")
        # The peers ask nobody's approval, so neither does Casekeep.
        self._call("PUT", "/workflows/refunds", admin_token, {"actions": {"refund": {"kind": "write", "approvals": 0}}})
        search = {"url": f"{ledger.url}/effects?reference={{subject}}", "fields": {"amount": "effect.amount"}}
        connector = {"type": "http", "readback": search | {"search": {"paging": "none"}}}
        self._call("PUT", "/destinations/ledger", admin_token, {"connector": connector})

    def measure(self, system: System, trials: int) -> Row:
        jobs = [Job(f"order-{uuid4()}", self.ledger.url, system.keys_honoured) for _ in range(trials)]
        finished = sum(self._trial(system, job) for job in jobs)
        counts = [len(self.ledger.entries(reference=job.order)) for job in jobs]
        return Row(system.name, system.keys_honoured, trials, finished, sum(counts), sum(counts) - trials)

    def _trial(self, system: System, job: Job) -> bool:
        with subprocess.Popen(job.command(system.worker), cwd=CHECKOUT, env=self.env) as worker:
            try:
                wait_until(
                    lambda: self.ledger.entries(reference=job.order) or worker.poll() is not None, TIMEOUT_SECONDS
                )
                if worker.poll() is not None or not self.ledger.entries(reference=job.order):
                    raise TrialFailed(f"The worker for {system.name} was not waiting on a committed refund.")
            finally:
                worker.kill()
        finished = self._recover(system, job)
        if system == CASEKEEP:
            # The restarted graph waits until the refund is reconciled.
            return self._reconcile(job) and self._recover(system, job)
        return finished

    def _recover(self, system: System, job: Job) -> bool:
        command = replace(job, recovering=True).command(system.worker)
        run = subprocess.run(
            command, cwd=CHECKOUT, env=self.env, stdout=subprocess.PIPE, text=True, timeout=TIMEOUT_SECONDS
        )
        if run.returncode:
            raise TrialFailed(f"The worker for {system.name} failed while it was recovering.")
        return run.stdout.split() == ["finished"]

    def _reconcile(self, job: Job) -> bool:
        """Have the connector look now, as it would by itself once the time to send had run out."""
        [case] = self._call("GET", f"/cases?reference={job.order}", self.agent_token)["results"]
        [outcome] = self._call("GET", f"/cases/{case['id']}", self.agent_token)["outcomes"]
        attempt = self._call("POST", f"/attempts/{outcome['attempt']['id']}/check", self.agent_token, {})
        return (attempt["status"], attempt["basis"]) == ("succeeded", "connector")

    def _call(self, method: str, path: str, token: str, body: object = None) -> dict:
        headers = {"Authorization": f"Bearer {token}"}
        reply = httpx.request(
            method, self.api + path, json=body, headers=headers, timeout=TIMEOUT_SECONDS, trust_env=False
        )
        return reply.raise_for_status().json()
