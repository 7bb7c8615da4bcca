"""Threads reserved for one slow step of a job, so that it cannot use up the worker's own."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor


class StepPool:
    def __init__(self, threads: int) -> None:
        self._free = threading.Semaphore(threads)
        self._executor = ThreadPoolExecutor(threads, thread_name_prefix="step")
        self.closing = False

    def offer(self, work: Callable[[], object]) -> None:
        """Start `work` if a thread is free. Nothing is queued: busy threads find what is due when they finish."""
        if self._free.acquire(blocking=False):
            started = self._executor.submit(contextvars.copy_context().run, work)
            started.add_done_callback(lambda _: self._free.release())

    def close(self) -> None:
        """Wait for the work that has started."""
        self.closing = True
        self._executor.shutdown()
