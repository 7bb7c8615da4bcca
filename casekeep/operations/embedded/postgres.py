"""A private PostgreSQL cluster, shared by every Casekeep process of one home.

Whoever needs it first starts it, and whoever leaves last stops it. It listens only on a socket
inside its own folder, so that folder's permissions are its authentication.
"""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from casekeep.operations.embedded import account, binaries, locks
from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.processes import last_line, wait_until

NAME = "casekeep"
PORT = 5432  # Only a part of the socket's name.
TIMEOUT_SECONDS = 120  # Recovery after a crash can be slow.
SETTINGS = {
    "listen_addresses": "",
    # Relative to the data folder, so that the length of the home's path does not matter.
    "unix_socket_directories": ".",
    "max_connections": "200",
    "timezone": "UTC",
    "jit": "off",
    # The log cannot be erased, and failed statements and their errors quote the data.
    # In this setting, "log" ranks above "error".
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_parameter_max_length": "0",
    "log_statement": "none",
    "log_checkpoints": "off",
}
THROWAWAY_SETTINGS = {"fsync": "off", "synchronous_commit": "off", "full_page_writes": "off"}


class Cluster:
    def __init__(self, home: Home, *, durable: bool = True) -> None:
        self.home = home
        self.durable = durable
        self._child: subprocess.Popen[bytes] | None = None

    def django_settings(self) -> dict[str, Any]:
        return {
            "ENGINE": "core.db.postgres",
            "HOST": str(self.home.short_path / self.home.database.name),
            "PORT": PORT,
            "NAME": NAME,
            "USER": NAME,
        }

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep the server up for the length of the block."""
        with locks.opened(self.home.lock("postgres-users")) as membership:
            try:
                with locks.exclusive(self.home.lock("postgres")):
                    fcntl.flock(membership, fcntl.LOCK_SH)
                self.ensure_running()
                yield
            finally:
                with locks.exclusive(self.home.lock("postgres")):
                    fcntl.flock(membership, fcntl.LOCK_UN)
                    if not locks.is_held(self.home.lock("postgres-users")):
                        self._stop()

    def ensure_running(self) -> None:
        self.home.link_short_path()
        with locks.exclusive(self.home.lock("postgres")):
            if not self.home.database.exists():
                self._create()
            # A server that is starting, stopping or dying is left to finish first.
            if not wait_until(lambda: self._ready() or not self.is_alive(), TIMEOUT_SECONDS):
                raise CannotRun(f"PostgreSQL does not answer. See {self.home.log('postgres')}.")
            if not self.is_alive():
                self._start()

    def _create(self) -> None:
        programs = binaries.postgres_folder(self.home)
        # Built aside and renamed, so that an interruption leaves no half-made cluster.
        draft = self.home.folder("run") / "new-cluster"
        with locks.exclusive(self.home.folder("run/new-cluster")):
            shutil.rmtree(draft)
        draft.mkdir()
        account.hand_over(draft)
        locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        options = [f"--username={NAME}", "--auth=trust", "--encoding=UTF8", f"--locale={locale}"]
        if not self.durable:
            options.append("--no-sync")
        with locks.opened(draft) as descriptor:
            locks.take(descriptor)
            data = ["-D", account.path_to(draft, descriptor)]
            _set_up([programs / "initdb", *data, *options], descriptor)
            single_user = ["--single", *data, *self._options(), "-c", "exit_on_error=on"]
            _set_up(
                [programs / "postgres", *single_user, "postgres"],
                descriptor,
                script=f"CREATE DATABASE {NAME}\n",
            )
        draft.rename(self.home.database)

    def _start(self) -> None:
        folder, log = self.home.database, self.home.log("postgres")
        programs = binaries.postgres_folder(self.home)
        # No server is alive, but these may name a process ID that has since been reused.
        (folder / "postmaster.pid").unlink(missing_ok=True)
        (folder / f".s.PGSQL.{PORT}.lock").unlink(missing_ok=True)
        account.hand_over(folder)
        with locks.opened(folder) as descriptor, log.open("ab") as output:
            # Every process of the server inherits this lock, which is how `is_alive` knows.
            locks.take(descriptor)
            data = ["-D", account.path_to(folder, descriptor)]
            self._child = account.launch(
                [programs / "postgres", *data, *self._options()],
                output=output,
                inherit=[descriptor],
            )
        if self._child.stdin:
            self._child.stdin.close()
        wait_until(lambda: self._ready() or not self.is_alive(), TIMEOUT_SECONDS)
        if not self._ready():
            raise CannotRun(f"PostgreSQL did not start ({last_line(log)}). See {log}.")

    def _stop(self) -> None:
        if not self.is_alive():
            return
        wait_until(lambda: self._state() or not self.is_alive(), 5)
        if state := self._state():
            with suppress(ProcessLookupError):
                os.kill(int(state[0]), signal.SIGINT)  # PostgreSQL's "fast" shutdown.
        if wait_until(lambda: not self.is_alive(), TIMEOUT_SECONDS) and self._child:
            self._child.wait()

    def _options(self) -> list[str]:
        settings = SETTINGS if self.durable else SETTINGS | THROWAWAY_SETTINGS
        return [f"--{name}={value}" for name, value in settings.items()]

    def is_alive(self) -> bool:
        if self._child:
            self._child.poll()
        return self.home.database.exists() and locks.is_held(self.home.database)

    def _state(self) -> list[str]:
        """The lines of postmaster.pid (the process ID, ..., the status) while that process lives."""
        with suppress(FileNotFoundError, IndexError, ValueError, psutil.Error):
            lines = (self.home.database / "postmaster.pid").read_text(errors="replace").splitlines()
            if psutil.Process(int(lines[0])).status() != psutil.STATUS_ZOMBIE:
                return lines
        return []

    def _ready(self) -> bool:
        state = self._state()
        return self.is_alive() and bool(state) and state[-1].strip() == "ready"


def _set_up(command: list[str | Path], descriptor: int, script: str = "") -> None:
    process = account.launch(command, inherit=[descriptor])
    output, _ = process.communicate(script.encode())
    if process.returncode:
        lines = output.decode(errors="replace").strip().splitlines() or ["no reason given"]
        reason = next((line for line in lines if "FATAL" in line or "error" in line), lines[-1])
        raise CannotRun(
            f"The database could not be created ({reason.strip()}). "
            "Set CASEKEEP_HOME to a folder on a local disk, or set DATABASE_URL."
        )
