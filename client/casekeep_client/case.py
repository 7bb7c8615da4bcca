"""The case objects that `with client.case(...)` gives."""

import inspect
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from datetime import datetime, timedelta
from functools import wraps
from typing import Any, TypeVar, Unpack, cast, overload
from uuid import UUID

from casekeep_client import context, questions
from casekeep_client.binding import Binding, BindingOptions
from casekeep_client.calls import Call
from casekeep_client.context import RecordOptions
from casekeep_client.effect_runner import Options, check_options, perform
from casekeep_client.session import CaseSession
from casekeep_client.shapes import Brief, ContextRecord, Effect, Question, Record, RecoveryRecord, Result, Wait
from casekeep_client.steps import CANNOT_AWAIT, Steps, arun, run

T = TypeVar("T")
Subject = str | Callable[..., object]


class GuardOptions(BindingOptions, Options, total=False):
    outcome: str
    """The outcome's key. By default, the action. One key is one effect, whatever its arguments."""


def effect_options(guard_options: GuardOptions) -> Options:
    guard_only = GuardOptions.__optional_keys__ - Options.__optional_keys__
    options = cast(Options, {name: value for name, value in guard_options.items() if name not in guard_only})
    check_options(options)
    return options


class _BaseCase:
    def __init__(self, work: CaseSession, record: RecoveryRecord) -> None:
        self.session, self.id, self.number = work, record.id, record.number
        self.record = record
        """The case's state when the block began."""
        self.during_pause = work.during_pause
        """The latest events between the last use of a lease and this one, oldest first."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.number}>"

    def _guard_steps(
        self, function: Callable[..., Any], destination: str, subject: Subject, guard_options: GuardOptions
    ) -> Callable[..., Steps[Result[Any]]]:
        binding = Binding(function, destination, subject, guard_options)
        options, outcome = effect_options(guard_options), guard_options.get("outcome", binding.action)

        def steps(*args: Any, **kwargs: Any) -> Steps[Result[Any]]:
            return perform(self.session, outcome, binding.bind(args, kwargs), options)

        return steps


class Case(_BaseCase):
    def guard(
        self, function: Callable[..., T], *, destination: str, subject: Subject, **guard_options: Unpack[GuardOptions]
    ) -> Callable[..., Result[T]]:
        """Wrap a function that has an effect, so that it runs once, and only as approved.

        `subject` is the parameter that says what it acts on, or a function of the same arguments.
        """
        _require_blocking(function, guard_options.get("readback"))
        steps = self._guard_steps(function, destination, subject, guard_options)

        @wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Result[T]:
            return run(steps(*args, **kwargs))

        return guarded

    def perform(
        self, outcome: str, effect: Effect, send: Callable[[Effect], T], **options: Unpack[Options]
    ) -> Result[T]:
        """What a guard does, for fields that you put together yourself. `send` gets the approved effect."""
        _require_blocking(send, options.get("readback"))
        return run(perform(self.session, outcome, Call(asked=effect, function=send, send=send), options))

    def finish(self, outcome: str, send: Callable[[Effect], T], **options: Unpack[Options]) -> Result[T]:
        """Send what is already proposed for an outcome, whoever proposed it."""
        _require_blocking(send, options.get("readback"))
        return run(perform(self.session, outcome, Call(asked=None, function=send, send=send), options))

    def read(self) -> RecoveryRecord:
        """The case's current state."""
        return run(self.session.read())

    def brief(self, *, outcome: str | None = None, max_chars: int | None = None) -> Brief:
        """What the next step needs, as text for a prompt. `outcome` narrows it to one outcome.

        It raises `Invalid` if what bounds the work does not fit in `max_chars`, which is 8,000 by default.
        """
        return run(context.read_brief(self.session, outcome, max_chars))

    def checkpoint(self, state: str, **fields: Any) -> int:
        """Write down what is new, such as a `summary`, `findings` or `answered` questions. It returns its number."""
        return int(run(self.session.post("checkpoints", state=state, **fields))["number"])

    def add_record(self, content: Any, **options: Unpack[RecordOptions]) -> str:
        """Keep any JSON value in the case. It returns the record's `id`."""
        return run(context.add_record(self.session, content, options))

    def find_records(self, *, kind: str | None = None, q: str | None = None, limit: int = 50) -> list[ContextRecord]:
        """The case's records, newest first: all of them, those of one `kind`, or those with the words in `q`."""
        return run(context.find_records(self.session, kind, q, limit))

    def read_record(self, id: str | UUID) -> Record:
        """One record, with all its content."""
        return run(context.read_record(self.session.transport, id))

    def pin(self, id: str | UUID) -> None:
        """Put a record in every brief from now on."""
        run(context.set_pinned(self.session.transport, id, True))

    def unpin(self, id: str | UUID) -> None:
        """Take a record's pin away, unless a person pinned it."""
        run(context.set_pinned(self.session.transport, id, False))

    def start_wait(self, description: str, *, until: datetime | timedelta, outcome: str | None = None) -> Wait:
        """Say that the case, or one outcome, waits for something outside. It returns at once.

        The case escalates if nobody has ended the wait by `until`.
        """
        return run(context.start_wait(self.session, description, until, outcome))

    def end_wait(self, id: str | UUID, note: str | None = None) -> None:
        """End a wait, with a `note` of what happened."""
        run(context.end_wait(self.session.transport, id, note))

    def ask(self, text: str, *, choices: Sequence[str] = (), wait: float = 0) -> Question:
        """Ask people a question. Its `answer` is None unless one comes within `wait` seconds."""
        return run(questions.ask(self.session, text, choices, wait))

    def read_question(self, id: str | UUID, *, wait: float = 0) -> Question:
        """One question, after waiting up to `wait` seconds for its answer."""
        return run(questions.read(self.session, id, wait))

    def answer(self, id: str | UUID, text: str) -> Question:
        """Answer a question that a person asked. `read().questions` has them."""
        return run(questions.answer(self.session, id, text))

    def withdraw(self, outcome: str, reason: str | None = None) -> None:
        """Take back an outcome's unsent proposal. It leaves the inbox, and its approvals end."""
        run(self.session.withdraw(outcome, reason))

    def complete(self, outcome: str, result: Any) -> None:
        """Finish an outcome that needs no write."""
        run(self.session.complete(outcome, result))

    def close(self, disposition: str, *, keep_effects: Sequence[str] = ()) -> None:
        """End the case. Every effect must be settled, and a reversible one undone or its outcome in `keep_effects`."""
        run(self.session.close(disposition, keep_effects))


class AsyncCase(_BaseCase):
    """As `Case`. The functions that it is given may be async or not."""

    @overload
    def guard(
        self,
        function: Callable[..., Awaitable[T]],
        *,
        destination: str,
        subject: Subject,
        **guard_options: Unpack[GuardOptions],
    ) -> Callable[..., Coroutine[Any, Any, Result[T]]]: ...

    @overload
    def guard(
        self, function: Callable[..., T], *, destination: str, subject: Subject, **guard_options: Unpack[GuardOptions]
    ) -> Callable[..., Coroutine[Any, Any, Result[T]]]: ...

    def guard(
        self, function: Callable[..., Any], *, destination: str, subject: Subject, **guard_options: Unpack[GuardOptions]
    ) -> Callable[..., Coroutine[Any, Any, Result[Any]]]:
        steps = self._guard_steps(function, destination, subject, guard_options)

        @wraps(function)
        async def guarded(*args: Any, **kwargs: Any) -> Result[Any]:
            return await arun(steps(*args, **kwargs))

        return guarded

    async def perform(
        self, outcome: str, effect: Effect, send: Callable[[Effect], Any], **options: Unpack[Options]
    ) -> Result[Any]:
        return await arun(perform(self.session, outcome, Call(asked=effect, function=send, send=send), options))

    async def finish(self, outcome: str, send: Callable[[Effect], Any], **options: Unpack[Options]) -> Result[Any]:
        return await arun(perform(self.session, outcome, Call(asked=None, function=send, send=send), options))

    async def read(self) -> RecoveryRecord:
        return await arun(self.session.read())

    async def brief(self, *, outcome: str | None = None, max_chars: int | None = None) -> Brief:
        return await arun(context.read_brief(self.session, outcome, max_chars))

    async def checkpoint(self, state: str, **fields: Any) -> int:
        return int((await arun(self.session.post("checkpoints", state=state, **fields)))["number"])

    async def add_record(self, content: Any, **options: Unpack[RecordOptions]) -> str:
        return await arun(context.add_record(self.session, content, options))

    async def find_records(
        self, *, kind: str | None = None, q: str | None = None, limit: int = 50
    ) -> list[ContextRecord]:
        return await arun(context.find_records(self.session, kind, q, limit))

    async def read_record(self, id: str | UUID) -> Record:
        return await arun(context.read_record(self.session.transport, id))

    async def pin(self, id: str | UUID) -> None:
        await arun(context.set_pinned(self.session.transport, id, True))

    async def unpin(self, id: str | UUID) -> None:
        await arun(context.set_pinned(self.session.transport, id, False))

    async def start_wait(self, description: str, *, until: datetime | timedelta, outcome: str | None = None) -> Wait:
        return await arun(context.start_wait(self.session, description, until, outcome))

    async def end_wait(self, id: str | UUID, note: str | None = None) -> None:
        await arun(context.end_wait(self.session.transport, id, note))

    async def ask(self, text: str, *, choices: Sequence[str] = (), wait: float = 0) -> Question:
        return await arun(questions.ask(self.session, text, choices, wait))

    async def read_question(self, id: str | UUID, *, wait: float = 0) -> Question:
        return await arun(questions.read(self.session, id, wait))

    async def answer(self, id: str | UUID, text: str) -> Question:
        return await arun(questions.answer(self.session, id, text))

    async def withdraw(self, outcome: str, reason: str | None = None) -> None:
        await arun(self.session.withdraw(outcome, reason))

    async def complete(self, outcome: str, result: Any) -> None:
        await arun(self.session.complete(outcome, result))

    async def close(self, disposition: str, *, keep_effects: Sequence[str] = ()) -> None:
        await arun(self.session.close(disposition, keep_effects))


def _require_blocking(*functions: object) -> None:
    if any(map(inspect.iscoroutinefunction, functions)):
        raise TypeError(CANNOT_AWAIT)
