"""Tuning the garbage collector, and giving memory back so that a process's size does not add up over its work."""

import atexit
import ctypes
import functools
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

M_MMAP_THRESHOLD, LARGE_BLOCK = -3, 256 << 10
GROWTH = 16 << 20

_process = functools.cache(psutil.Process)
_settled_size = 0


def collect_sparingly() -> None:
    # At the default of 700, starting up and building queries set off collections that find next to nothing.
    gc.set_threshold(20_000)
    # Otherwise Python takes every module apart as it exits, which is a fifth of a short command's time.
    atexit.register(gc.freeze)


@contextmanager
def loading_code() -> Iterator[None]:
    """What the block makes lasts as long as the process, so the collector never goes through it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def return_large_blocks() -> None:
    """Make glibc return large freed blocks to the system. Otherwise each thread keeps its largest request's."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK)


def collect_if_grown() -> None:
    """Collect garbage if the process has grown. Rows form cycles, and Python collects by count, not by size."""
    global _settled_size
    size = _size()
    if size > _settled_size + GROWTH:
        gc.collect()
        _settled_size = _size()
    else:
        _settled_size = min(_settled_size, size)


def _size() -> int:
    return _process(os.getpid()).memory_info().rss
