"""Lazy return values, such as generators and coroutines. They are not receipts: their work is not done."""

import inspect
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, AbstractContextManager, suppress
from functools import partial
from types import AsyncGeneratorType, CodeType, CoroutineType, GeneratorType
from typing import Any

from casekeep_client.steps import CANNOT_AWAIT

NO_GENERATORS = "A generator does nothing when it is called. Guard a function that returns its receipt."


def unfinished(value: object) -> TypeError | None:
    """The error to raise, if `value` has work left that the guard cannot do."""
    value = _inner(value)
    if inspect.isawaitable(value):
        return TypeError(CANNOT_AWAIT)
    if isinstance(value, GeneratorType | AsyncGeneratorType | map | filter):
        return TypeError(NO_GENERATORS)
    if isinstance(value, Future):
        return TypeError("The function returned a Future. Wait for it, and return its result.")
    return None


def never_began(value: object, function: object) -> bool:
    """Whether `value` is the guarded function's own body, not yet started, so that nothing can have been sent.

    Any other generator or coroutine proves nothing: the function may have made it after its effect.
    """
    value = _inner(value)
    if isinstance(value, GeneratorType) and inspect.getgeneratorstate(value) == inspect.GEN_CREATED:
        return value.gi_code in _bodies(function)
    if isinstance(value, CoroutineType) and inspect.getcoroutinestate(value) == inspect.CORO_CREATED:
        return value.cr_code in _bodies(function)
    if isinstance(value, AsyncGeneratorType) and value.ag_frame:
        return value.ag_frame.f_lineno == value.ag_code.co_firstlineno and value.ag_code in _bodies(function)
    return False


def discard(value: object) -> None:
    """Close a coroutine that never started, so that Python does not warn that nobody awaited it."""
    if isinstance(value, CoroutineType) and inspect.getcoroutinestate(value) == inspect.CORO_CREATED:
        value.close()


def _inner(value: object) -> object:
    """`contextmanager` keeps its generator in `gen`."""
    is_manager = isinstance(value, AbstractContextManager | AbstractAsyncContextManager)
    return value.gen if is_manager and type(value).__module__ == "contextlib" and hasattr(value, "gen") else value


def _bodies(function: Any, depth: int = 10) -> Iterator[CodeType]:
    """The code of a function, and of all that it merely passes its call on to."""
    if not (depth and callable(function)):
        return
    if code := getattr(function, "__code__", None):
        yield code
    for inner in _wrapped_by(function):
        yield from _bodies(inner, depth - 1)


def _wrapped_by(function: Any) -> list[object]:
    if isinstance(function, partial):
        return [function.func]
    if hasattr(function, "__wrapped__"):
        return [function.__wrapped__]
    if inspect.ismethod(function):
        return [function.__func__]
    if not inspect.isfunction(function):
        return [type(function).__call__] if inspect.isfunction(type(function).__call__) else []
    # A decorator without `wraps`. It takes any arguments, or names nothing but the one function.
    code = function.__code__
    takes_any = not code.co_argcount and code.co_flags & inspect.CO_VARARGS
    with suppress(ValueError):
        named = inspect.getclosurevars(function)
        if len(code.co_names + code.co_freevars) == 1:
            return [*named.nonlocals.values(), *named.globals.values()]
        if takes_any:
            return list(named.nonlocals.values())
    return []
