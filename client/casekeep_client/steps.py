"""Logic that is written once and runs with or without asyncio.

The logic is a generator that yields a `Step` wherever it must wait. `run` and `arun` take each step, and hand back its
result or its exception. An interrupt or a cancellation is handed back too, so `except` and `finally` work as usual:

    def objective(transport: Transport, case: str) -> Steps[str]:
        record = yield from transport.request("GET", f"/cases/{case}")
        return record["objective"]
"""

import asyncio
import inspect
import threading
import time
from collections.abc import Awaitable, Callable, Generator
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

CANNOT_AWAIT = "A blocking client cannot await an async function. Use `async with client.aio.case(...)`."


class Step(NamedTuple):
    """One operation, in its blocking form and its async form."""

    blocking: Callable[[], Any]
    awaiting: Callable[[], Awaitable[Any]]


Steps = Generator[Step, Any, T]


def sleep(seconds: float) -> Steps[None]:
    yield Step(lambda: time.sleep(seconds), lambda: asyncio.sleep(seconds))


def call(function: Callable[[], Any], *, first: Callable[[], None] = lambda: None) -> Steps[Any]:
    """Call the user's code. Under asyncio, a function that is not async runs in a thread.

    `first` runs straight before it, after any wait for a thread, and may raise to keep it from starting.
    """

    def begin() -> Any:
        first()
        try:
            return function()
        except StopIteration as error:
            # A future cannot carry this one, and would never end.
            raise RuntimeError("The function raised StopIteration.") from error

    async def awaiting() -> Any:
        value = begin() if inspect.iscoroutinefunction(function) else await asyncio.to_thread(begin)
        while inspect.isawaitable(value):
            value = await value
        return value

    return (yield Step(begin, awaiting))


def with_lock(lock: threading.Lock, steps: Steps[T]) -> Steps[T]:
    """Run `steps` with the lock held. Threads and tasks of any loop may share it, so it is polled for."""
    while not lock.acquire(blocking=False):
        yield from sleep(0.01)
    try:
        return (yield from steps)
    finally:
        lock.release()


def run(steps: Steps[T]) -> T:
    advance: Callable[[Any], Step] = steps.send
    answer = None
    while True:
        try:
            step = advance(answer)
        except StopIteration as end:
            result: T = end.value
            return result
        try:
            advance, answer = steps.send, step.blocking()
        except BaseException as error:
            advance, answer = steps.throw, error


async def arun(steps: Steps[T]) -> T:
    advance: Callable[[Any], Step] = steps.send
    answer = None
    while True:
        try:
            step = advance(answer)
        except StopIteration as end:
            result: T = end.value
            return result
        try:
            advance, answer = steps.send, await step.awaiting()
        except GeneratorExit:
            # The coroutine is being discarded, and may await nothing more.
            raise
        except BaseException as error:
            advance, answer = steps.throw, error
