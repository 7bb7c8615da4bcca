"""The most memory that processes hold while something is done."""

import threading
from contextlib import suppress

import psutil

SAMPLE_SECONDS = 0.02


class Peak:
    """`megabytes` is the largest resident size of this process, or of any one of its children, while it is entered."""

    def __init__(self, pid):
        parent = psutil.Process(pid)
        self.megabytes, self._processes = 0, [parent, *parent.children()]
        self._stopped, self._watcher = threading.Event(), threading.Thread(target=self._watch)

    def __enter__(self):
        self._watcher.start()
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._watcher.join()

    def sample(self):
        for process in self._processes:
            with suppress(psutil.NoSuchProcess):
                self.megabytes = max(self.megabytes, round(process.memory_info().rss / 1e6))
        return self.megabytes

    def _watch(self):
        self.sample()
        while not self._stopped.wait(SAMPLE_SECONDS):
            self.sample()
