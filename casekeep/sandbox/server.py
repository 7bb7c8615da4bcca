"""The running sandbox: the web server and the connectors in threads, and what a test can ask of it."""

import logging
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.db import close_old_connections

from casekeep.operations.embedded.services import LOOPBACK
from casekeep.sandbox import database
from casekeep.sandbox.losses import LosingResponses
from casekeep.wsgi import application
from cases.models import Attempt
from core import jobs
from core.actions import actors
from core.actions.tokens import issue_token
from core.db import clock
from core.errors import Invalid
from core.rules.roles import Role
from reconciliation.models import Connection

TICK_SECONDS = 0.1

logger = logging.getLogger(__name__)


class Sandbox:
    def __init__(self, url: str, losses: LosingResponses) -> None:
        self._url, self._losses, self._shifts = url, losses, ExitStack()
        # Held while jobs run, and while the database is replaced.
        self._working = threading.Lock()
        # They are in the snapshot, so a client that one test made still works in the next.
        self._tokens = {
            "agent": self.add_agent("agent"),
            "reviewer": self.add_person("reviewer", roles=[Role.REVIEWER]),
            "colleague": self.add_person("colleague", roles=[Role.REVIEWER]),
            "admin": self.add_person("admin", roles=[Role.ADMIN, Role.PRIVACY, Role.MANAGER, Role.SOURCE]),
        }
        database.take_snapshot()

    def describe(self) -> dict[str, Any]:
        return {"url": self._url, "tokens": self._tokens}

    def reset(self) -> None:
        """Forget all that has happened since the start."""
        with self._working:
            # With the old ledger, the new database would pass for a restored backup, and be frozen.
            settings.ERASURE_LEDGER = Path(tempfile.mkdtemp(dir=settings.CASEKEEP_HOME), "erasure-ledger.jsonl")
            database.restore_snapshot()
            self._shifts.close()
            self._losses.wanted.clear()

    def add_agent(self, name: str, provider: str = "", workflows: Sequence[str] = ()) -> str:
        agent = actors.add_agent(name=name, access=actors.Access(provider=provider, workflows=workflows), by=None)
        return issue_token(actor=agent, by=None)[1]

    def add_person(self, name: str, roles: Sequence[str], groups: Sequence[str] = ()) -> str:
        person = actors.add_person(name=name, access=actors.Access(roles=roles, groups=groups), by=None)
        return issue_token(actor=person, by=None)[1]

    def lose_response(self, action: str | None) -> None:
        self._losses.wanted.append(action)

    def responses_to_lose(self) -> list[str | None]:
        return self._losses.wanted

    def advance(self, seconds: float) -> None:
        if seconds < 0:
            raise Invalid({"duration": "The clock only goes forward. Give a duration of zero or more."})
        self._shifts.enter_context(clock.shifted(timedelta(seconds=seconds)))

    def end_quiet_period(self, attempt: str) -> None:
        found = Attempt.objects.get(pk=attempt)
        left = (found.send_by - clock.now()).total_seconds() + (found.settle_seconds or 0)
        self.advance(max(left + 1, 0))

    def run_jobs(self) -> None:
        with self._working:
            # One job can make work for another.
            while sum(job.run_batch() for job in jobs.registered().values()):
                pass

    def run_connectors(self, stopping: threading.Event) -> None:
        """Send and read back as a worker would, since an agent waits for those in the middle of a call."""
        while not stopping.wait(TICK_SECONDS):
            with self._working:
                try:
                    close_old_connections()
                    if Connection.objects.exists():
                        jobs.registered()["reconciliation"].run_batch()
                except Exception:
                    logger.exception("The connectors could not run.")


class _RequestHandler(WSGIRequestHandler):
    # It writes headers and body apart, which would cost each request a delayed ACK.
    disable_nagle_algorithm = True


class _WebServer(ThreadedWSGIServer):
    request_queue_size = 128


@contextmanager
def running(cache: Path | None) -> Iterator[Sandbox]:
    with database.migrated(cache), _WebServer((LOOPBACK, 0), _RequestHandler) as web:
        settings.PUBLIC_URL = url = f"http://{LOOPBACK}:{web.server_port}"
        losses = LosingResponses(application)
        web.set_app(losses)
        sandbox, stopping = Sandbox(url, losses), threading.Event()
        threading.Thread(target=sandbox.run_connectors, args=[stopping], daemon=True).start()
        threading.Thread(target=web.serve_forever, args=[TICK_SECONDS], daemon=True).start()
        try:
            yield sandbox
        finally:
            stopping.set()
            web.shutdown()
