"""Running the web server, the worker and their companions as children of one process."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

from casekeep.operations.embedded import locks
from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.postgres import Cluster
from casekeep.operations.embedded.processes import child_environment, last_line, wait_until

GRACE_SECONDS = 8  # For a child to finish its work.
STEADY_SECONDS = 30  # A child that ran this long was not failing to start.
MAX_PAUSE_SECONDS = 30
MAX_LOG_BYTES = 20 * 1024 * 1024
PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Service:
    name: str
    command: Sequence[str]
    inherit: Sequence[int] = ()
    # Others depend on it, so it is stopped after them.
    stops_last: bool = False
    # `start --reload` restarts it when the source changes.
    reloads: bool = False


@dataclass
class Child:
    service: Service
    process: subprocess.Popen[bytes]
    started_at: float
    pause: float = 0
    restart_at: float | None = None


class Supervisor:
    def __init__(self, home: Home) -> None:
        self.home = home
        self._children: dict[str, Child] = {}
        self._address = home.folder("run") / "address"

    @contextmanager
    def in_charge(self) -> Iterator[None]:
        """Lock the home against a second supervisor, and end any processes that a killed one left behind."""
        with locks.opened(self.home.lock("start")) as claim:
            if not locks.take(claim):
                at = f" at {self._address.read_text()}" if self._address.exists() else ""
                raise CannotRun(
                    f"Casekeep is already running{at}: its home, {self.home.path}, is in use. "
                    "Stop it first, or set CASEKEEP_HOME to another folder."
                )
            self._address.unlink(missing_ok=True)
            self._end_orphans()
            try:
                yield
            finally:
                self._address.unlink(missing_ok=True)

    def announce(self, address: str) -> None:
        self._address.write_text(address)

    @contextmanager
    def running(self, services: Sequence[Service]) -> Iterator[None]:
        try:
            for service in services:
                self._launch(service)
            yield
        finally:
            for last in (False, True):
                children = self._children.values()
                _stop([child.process for child in children if child.service.stops_last == last])
            self.home.roster.unlink(missing_ok=True)

    def reload(self) -> None:
        """Restart the services that run the source, including any that are waiting to restart after a crash."""
        children = [child for child in self._children.values() if child.service.reloads]
        _stop([child.process for child in children])
        for child in children:
            self._launch(child.service)

    def require_alive(self) -> None:
        for name, child in self._children.items():
            if child.process.poll() is not None:
                log = self.home.log(name)
                raise CannotRun(f"The {name} process did not start ({last_line(log)}). See {log}.")

    def tend(self, cluster: Cluster | None) -> Iterator[str]:
        """Restart what has died and trim the logs, yielding messages to print. A failure is retried later."""
        if not self.home.roster.exists():
            raise CannotRun(f"Casekeep has stopped, because its home, {self.home.path}, was moved or deleted.")
        try:
            self.home.link_short_path()  # Cleaners of /tmp remove it.
            if cluster and not cluster.is_alive():
                yield f"PostgreSQL ended and is being restarted. See {self.home.log('postgres')}."
                cluster.ensure_running()
            yield from self._restart_dead()
            self._trim_logs()
        except (CannotRun, OSError) as error:
            yield str(error)
            time.sleep(MAX_PAUSE_SECONDS)

    def _restart_dead(self) -> Iterator[str]:
        """Restart children that died, ever more slowly if they keep dying."""
        for name, child in list(self._children.items()):
            if child.process.poll() is None:
                continue
            if child.restart_at is None:
                _signal_group(child.process.pid, signal.SIGKILL)
                steady = time.monotonic() - child.started_at > STEADY_SECONDS
                child.pause = 0.25 if steady else min(max(child.pause * 2, 0.25), MAX_PAUSE_SECONDS)
                child.restart_at = time.monotonic() + child.pause
                yield f"The {name} process ended and is being restarted. See {self.home.log(name)}."
            elif time.monotonic() >= child.restart_at:
                self._launch(child.service, child.pause)

    def _trim_logs(self) -> None:
        for log in (self.home.path / "logs").glob("*.log"):
            if log.stat().st_size > MAX_LOG_BYTES:
                # Copied rather than renamed, because the writer keeps its descriptor.
                shutil.copyfile(log, log.with_suffix(".log.1"))
                os.truncate(log, 0)

    def _launch(self, service: Service, pause: float = 0) -> None:
        with self.home.log(service.name).open("ab") as log:
            process = subprocess.Popen(
                service.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                pass_fds=service.inherit,
                cwd=self.home.folder("run"),
                env=child_environment(self.home),
                start_new_session=True,
                preexec_fn=_end_with_parent,
            )
        self._children[service.name] = Child(service, process, time.monotonic(), pause)
        roster = [child.process.pid for child in self._children.values()]
        self.home.roster.write_text(json.dumps(roster))

    def _end_orphans(self) -> None:
        try:
            roster = json.loads(self.home.roster.read_text())
        except (FileNotFoundError, ValueError):
            return
        orphans: list[psutil.Process] = []
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                # Each child leads a group. The folder tells ours from one that has since taken its ID.
                if os.getpgid(process.pid) in roster and self.home.roster.parent.samefile(process.cwd()):
                    orphans.append(process)
        for process in orphans:
            with suppress(psutil.Error, OSError):
                _signal_group(os.getpgid(process.pid), signal.SIGKILL)
        wait_until(lambda: not any(map(_is_running, orphans)), GRACE_SECONDS)


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    running = [process for process in processes if process.poll() is None]
    for process in running:
        process.terminate()
    wait_until(lambda: all(process.poll() is not None for process in running), GRACE_SECONDS)
    for process in running:
        _signal_group(process.pid, signal.SIGKILL)
        process.wait()


def _signal_group(leader: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def _is_running(process: psutil.Process) -> bool:
    try:
        # A zombie's other threads hold its sockets until they have ended too.
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.NoSuchProcess:
        return False


def _end_with_parent() -> None:
    """Have Linux stop this child if the supervisor is killed. Elsewhere the next start does."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
