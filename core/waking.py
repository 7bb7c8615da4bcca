"""Wake-ups go to the broker from a thread of their own, so that no request waits for it."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

# A woken job does all that is due, so one wake-up serves everyone who asks within this time.
GAP_SECONDS = 0.2
PAUSE_SECONDS = 5

logger = logging.getLogger(__name__)


class Waker:
    def __init__(self, send: Callable[[str], object]) -> None:
        self._send = send
        # Python lets it finish before it exits, so a command's wake-up is not lost.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="waker")
        self._waiting: set[str] = set()
        self._sent_at = self._paused_until = float("-inf")

    def wake(self, job: str) -> None:
        if job not in self._waiting:
            self._waiting.add(job)
            self._thread.submit(self._deliver, job)

    def _deliver(self, job: str) -> None:
        time.sleep(max(0, self._sent_at + GAP_SECONDS - time.monotonic()))
        # Before the send, so that whoever found it waiting has committed by the time that the job runs.
        self._waiting.discard(job)
        if time.monotonic() < self._paused_until:
            return
        try:
            self._send(job)
        except Exception as error:
            self._paused_until = time.monotonic() + PAUSE_SECONDS
            logger.warning("Could not wake the %s job: %s", job, type(error).__name__)
        self._sent_at = time.monotonic()
