"""Room for Python's call stack.

CPython keeps frames in blocks of 16 KB. It asks the system for a block whenever a call crosses the end of one, and
gives it back when that call returns. Deep code, such as a template's, can spend a sixth of its time on this.
"""

import functools
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# Just over half a megabyte. A block's size is a power of two, so the frames that follow get almost as much again.
_FRAME_WORDS = 66_000


def in_one_block(function: Callable[P, R]) -> Callable[P, R]:
    """Run `function` under a frame so large that its block also holds all deeper calls. Unused room costs no memory."""

    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        return function(*args, **kwargs)

    run.__code__ = run.__code__.replace(co_stacksize=_FRAME_WORDS)
    return functools.wraps(function)(run)


def one_block_per_thread() -> None:
    """For the threads that this process starts from now on."""
    threading.Thread.run = in_one_block(threading.Thread.run)  # type: ignore[method-assign]
