"""Starting `casekeep-sandbox`, and speaking to it in lines of JSON."""

import json
import os
import shutil
import subprocess
import sysconfig
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Any, Self

PROGRAM = "casekeep-sandbox"
HOW_TO_INSTALL = (
    "It comes with Casekeep's server. From a checkout of Casekeep, run `pip install '.[embedded]'` in this "
    "environment, or `pipx install '.[embedded]'` to keep it apart."
)
MAX_LOG_BYTES = 4000


class SandboxError(Exception):
    """The private Casekeep is not installed, did not start, has ended, or turned a request down."""


class SandboxProcess:
    """A private server. It stops at the end of the `with` block, or when this process ends in any way."""

    def __init__(self, command: Sequence[str] = (PROGRAM,)) -> None:
        # An environment need not be activated for its Python to be run.
        folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        if (program := shutil.which(command[0], path=folders)) is None:
            raise SandboxError(f"`{command[0]}` was not found. {HOW_TO_INSTALL}")
        self._command = [program, *command[1:]]
        self._lock, self._numbers = threading.Lock(), count(1)

    def __enter__(self) -> Self:
        self._log = tempfile.TemporaryFile()
        # In its own session, so that Ctrl-C reaches the tests alone, and their fixtures can still use it.
        self._process = subprocess.Popen(
            self._command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            start_new_session=True,
        )
        try:
            described = self.ask("describe")
        except BaseException:
            self.__exit__()
            raise
        self.url: str = described["url"]
        self.tokens: dict[str, str] = described["tokens"]
        return self

    def __exit__(self, *raised: object) -> None:
        with suppress(BrokenPipeError), self._log, self._process:
            self._process.terminate()
        self._process.wait()

    def ask(self, request: str, /, **arguments: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        with self._lock:
            number = next(self._numbers)
            with suppress(BrokenPipeError):
                line = json.dumps({"id": number, "request": request, "arguments": arguments})
                print(line, file=self._process.stdin, flush=True)
            # A test that timed out may have left its reply unread.
            reply = next((each for each in map(json.loads, self._process.stdout) if each["id"] == number), None)
        if reply is None:
            raise SandboxError(f"The private Casekeep ended with status {self._process.wait()}.\n{self._last_output()}")
        if "error" in reply:
            raise SandboxError(reply["error"])
        return reply["result"]

    def _last_output(self) -> str:
        start = max(0, os.fstat(self._log.fileno()).st_size - MAX_LOG_BYTES)
        return os.pread(self._log.fileno(), MAX_LOG_BYTES, start).decode(errors="replace").strip()
