"""A case in hand, as `with client.case(...)` gives it."""

import inspect
from collections.abc import Awaitable, Callable, Coroutine
from functools import wraps
from typing import Any, TypeVar, Unpack, cast, overload

from casekeep_client.binding import Binding, Mapped
from casekeep_client.errand import Options, check_options, perform
from casekeep_client.shapes import Effect, RecoveryRecord, Result
from casekeep_client.steps import CANNOT_AWAIT, Steps, arun, run
from casekeep_client.work import Work

T = TypeVar("T")
Subject = str | Callable[..., object]


class Guarding(Mapped, Options, total=False):
    outcome: str
    """The outcome's key. By default, the action. One key is one effect, whatever its arguments."""


def options_in(guarding: Guarding) -> Options:
    own = Guarding.__optional_keys__ - Options.__optional_keys__
    options = cast(Options, {name: value for name, value in guarding.items() if name not in own})
    check_options(options)
    return options


class _InHand:
    def __init__(self, work: Work, record: RecoveryRecord) -> None:
        self.work, self.id, self.number = work, record.id, record.number
        self.record = record
        """Where the case stood when the block began."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.number}>"

    def _guarded(
        self, function: Callable[..., Any], destination: str, subject: Subject, guarding: Guarding
    ) -> Callable[..., Steps[Result[Any]]]:
        binding = Binding(function, destination, subject, guarding)
        options, outcome = options_in(guarding), guarding.get("outcome", binding.action)

        def steps(*args: Any, **kwargs: Any) -> Steps[Result[Any]]:
            call = binding.bind(args, kwargs)
            return perform(self.work, outcome, call.asked, call.send, options, call.secrets)

        return steps


class Case(_InHand):
    def guard(
        self, function: Callable[..., T], *, destination: str, subject: Subject, **guarding: Unpack[Guarding]
    ) -> Callable[..., Result[T]]:
        """Wrap a function that has an effect, so that it runs once, and only as approved.

        `subject` is the parameter that says what it acts on, or a function of the same arguments.
        """
        _require_blocking(function, guarding.get("readback"))
        steps = self._guarded(function, destination, subject, guarding)

        @wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Result[T]:
            return run(steps(*args, **kwargs))

        return guarded

    def perform(
        self, outcome: str, effect: Effect, send: Callable[[Effect], T], **options: Unpack[Options]
    ) -> Result[T]:
        """What a guard does, for fields that you put together yourself. `send` gets the approved effect."""
        _require_blocking(send, options.get("readback"))
        return run(perform(self.work, outcome, effect, send, options))

    def finish(self, outcome: str, send: Callable[[Effect], T], **options: Unpack[Options]) -> Result[T]:
        """Send what is already proposed for an outcome, whoever proposed it."""
        _require_blocking(send, options.get("readback"))
        return run(perform(self.work, outcome, None, send, options))

    def read(self) -> RecoveryRecord:
        """Where the case stands now."""
        return run(self.work.read())

    def checkpoint(self, state: str, **fields: Any) -> int:
        """Write down what a successor would need, such as a `summary` and `data`. It returns its number."""
        return int(run(self.work.leased("checkpoints", state=state, **fields))["number"])

    def complete(self, outcome: str, result: Any) -> None:
        """Finish an outcome that needs no write."""
        run(self.work.complete(outcome, result))

    def close(self, disposition: str) -> None:
        """End the case. Every effect must be settled."""
        run(self.work.close(disposition))


class AsyncCase(_InHand):
    """As `Case`. The functions that it is given may be async or not."""

    @overload
    def guard(
        self, function: Callable[..., Awaitable[T]], *, destination: str, subject: Subject, **guarding: Unpack[Guarding]
    ) -> Callable[..., Coroutine[Any, Any, Result[T]]]: ...

    @overload
    def guard(
        self, function: Callable[..., T], *, destination: str, subject: Subject, **guarding: Unpack[Guarding]
    ) -> Callable[..., Coroutine[Any, Any, Result[T]]]: ...

    def guard(
        self, function: Callable[..., Any], *, destination: str, subject: Subject, **guarding: Unpack[Guarding]
    ) -> Callable[..., Coroutine[Any, Any, Result[Any]]]:
        steps = self._guarded(function, destination, subject, guarding)

        @wraps(function)
        async def guarded(*args: Any, **kwargs: Any) -> Result[Any]:
            return await arun(steps(*args, **kwargs))

        return guarded

    async def perform(
        self, outcome: str, effect: Effect, send: Callable[[Effect], Any], **options: Unpack[Options]
    ) -> Result[Any]:
        return await arun(perform(self.work, outcome, effect, send, options))

    async def finish(self, outcome: str, send: Callable[[Effect], Any], **options: Unpack[Options]) -> Result[Any]:
        return await arun(perform(self.work, outcome, None, send, options))

    async def read(self) -> RecoveryRecord:
        return await arun(self.work.read())

    async def checkpoint(self, state: str, **fields: Any) -> int:
        return int((await arun(self.work.leased("checkpoints", state=state, **fields)))["number"])

    async def complete(self, outcome: str, result: Any) -> None:
        await arun(self.work.complete(outcome, result))

    async def close(self, disposition: str) -> None:
        await arun(self.work.close(disposition))


def _require_blocking(*functions: object) -> None:
    if any(map(inspect.iscoroutinefunction, functions)):
        raise TypeError(CANNOT_AWAIT)
