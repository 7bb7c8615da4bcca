"""One test's Casekeep."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Self
from urllib.parse import quote

from casekeep_client.client import Client
from casekeep_client.shapes import Attempt
from casekeep_client.testing.process import SandboxProcess
from casekeep_client.testing.reviewers import Reviewers


class Sandbox(Reviewers):
    """An empty Casekeep at `url`. `token` and `client` are an agent's. `reviewer` and `admin` are clients too."""

    def __init__(self, process: SandboxProcess) -> None:
        process.ask("reset")
        self._process, self._clients = process, list[Client]()
        self.url, self.token = process.url, process.tokens["agent"]
        self.client, self.admin = self._client(self.token), self._client(process.tokens["admin"])
        super().__init__([self._client(process.tokens[name]) for name in ("reviewer", "colleague")])

    def lose_response(self, action: str | None = None) -> None:
        """Lose the destination's answer to the next write that the agent sends, or the next with this action.

        The function runs, and Casekeep hears that no answer came. So the attempt is unknown, as after a time-out.
        """
        self._process.ask("lose_response", action=action)

    def responses_to_lose(self) -> list[str | None]:
        """The action of each `lose_response` that has yet to meet a write."""
        return list(self._process.ask("responses_to_lose"))

    def confirm_absent(self, action: str | None = None, subject: str | None = None) -> Attempt:
        """Move the clock past the unsettled effect's settling time, and say that it is not in the destination."""
        __tracebackhide__ = True
        attempt = self._one_unsettled(action, subject)
        self._process.ask("end_quiet_period", attempt=attempt.id)
        return self._verify(attempt, found=False)

    def advance(self, **duration: float) -> None:
        """Move Casekeep's clock on, as in `advance(hours=25)`. Approvals and leases lapse at once."""
        self._process.ask("advance", seconds=timedelta(**duration).total_seconds())

    def run_jobs(self) -> None:
        """Do all the background work that is due, such as expiry and erasure. Only connectors work unasked."""
        self._process.ask("run_jobs")

    def set_policy(self, workflow: str, /, **policy: Any) -> None:
        """Takes the fields of `PUT /workflows/NAME`."""
        self.admin.request("PUT", f"/workflows/{quote(workflow, safe='')}", policy)

    def set_destination(self, name: str, /, **settings: Any) -> None:
        """Takes the fields of `PUT /destinations/NAME`."""
        self.admin.request("PUT", f"/destinations/{quote(name, safe='')}", settings)

    def add_agent(self, name: str, *, provider: str = "", workflows: Sequence[str] = ()) -> str:
        """Add another agent, and return its token."""
        return str(self._process.ask("add_agent", name=name, provider=provider, workflows=workflows))

    def add_person(self, name: str, *, roles: Sequence[str] = ("reviewer",), groups: Sequence[str] = ()) -> Client:
        """Add another person, and return a client of theirs."""
        return self._client(self._process.ask("add_person", name=name, roles=roles, groups=groups))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        for client in self._clients:
            client.close()

    def _client(self, token: str) -> Client:
        self._clients.append(Client(self.url, token, retry_for=0))
        return self._clients[-1]
