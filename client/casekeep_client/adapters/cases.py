"""Finding the case that a conversation's tool calls belong to."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from casekeep_client.client import Client
from casekeep_client.context import read_brief
from casekeep_client.errors import CasekeepError
from casekeep_client.session import CaseSession, logger
from casekeep_client.steps import Steps


@dataclass(frozen=True)
class CaseAddress:
    client: Client
    workflow: str
    reference: str
    subjects: str | Sequence[str] = ()

    def open(self) -> Steps[str]:
        """The case's identifier. The case is opened if there is none yet."""
        body = {
            "workflow": self.workflow,
            "reference": self.reference,
            "objective": "Carry out what an agent's conversation asks for.",
            "open_ended": True,
            "subjects": [self.subjects] if isinstance(self.subjects, str) else list(self.subjects),
        }
        return str((yield from self.client.transport.request("POST", "/cases", body))["id"])

    def brief(self) -> Steps[str | None]:
        """The brief's text, if there is a case. The model can go on without it, since it permits nothing."""
        transport, params = self.client.transport, {"workflow": self.workflow, "reference": self.reference}
        try:
            for case in (yield from transport.request("GET", "/cases", params=params))["results"]:
                # One that was closed for being idle is reopened by the next call, which its brief would forbid.
                if case["status"] != "closed":
                    return (yield from read_brief(CaseSession(transport, case["id"]), None, None)).text
        except CasekeepError as error:
            logger.warning("The model was not given its case's brief. %s", error)
        return None


def default_client() -> Client:
    """One client for the process. Parallel calls through two clients would take the lease from each other."""
    return _client(os.environ.get("CASEKEEP_URL"), os.environ.get("CASEKEEP_TOKEN"))


@cache
def _client(url: str | None, token: str | None) -> Client:
    return Client(url, token)
