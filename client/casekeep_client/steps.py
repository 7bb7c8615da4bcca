"""Logic that is written once and runs with or without asyncio.

The logic is a generator that yields a `Step` wherever it must wait. `run` and `arun` take each step, and hand back its
result or its exception. An interrupt or a cancellation is handed back too, so `except` and `finally` work as usual:

    def objective(transport: Transport, case: str) -> Steps[str]:
        record = yield from transport.request("GET", f"/cases/{case}")
        return record["objective"]
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Generator
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")


class Step(NamedTuple):
    """Two ways to do one thing."""

    blocking: Callable[[], Any]
    awaiting: Callable[[], Awaitable[Any]]


Steps = Generator[Step, Any, T]


def sleep(seconds: float) -> Steps[None]:
    yield Step(lambda: time.sleep(seconds), lambda: asyncio.sleep(seconds))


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
