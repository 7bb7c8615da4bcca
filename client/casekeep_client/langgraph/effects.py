"""The client's guard, run from a graph's node in the thread's own case."""

import inspect
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from functools import partial, wraps
from typing import Any, TypeVar, Unpack, overload

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph._internal._constants import CONFIG_KEY_CHECKPOINTER

from casekeep_client.binding import Binding, Call
from casekeep_client.case import Guarding, Subject, options_in
from casekeep_client.errand import Options, perform
from casekeep_client.errors import (
    Blocked,
    CasekeepError,
    ChangesRequested,
    DifferentEffect,
    Failed,
    Invalid,
    OutcomeUnknown,
    Refused,
    TooLarge,
)
from casekeep_client.langgraph.pausing import UNSETTLED, Gathering
from casekeep_client.langgraph.saver import CasekeepSaver
from casekeep_client.sending import result_of
from casekeep_client.shapes import Effect, Outcome, Result
from casekeep_client.steps import Step, Steps, arun, run
from casekeep_client.work import Work

T = TypeVar("T")

# The way past these is to ask for something else, or to give up.
FINAL = {"action_prohibited", "over_limit", "retries_spent", "budget_spent", "case_closed"}


@overload
def guarded_step(  # type: ignore[overload-overlap]
    function: Callable[..., Awaitable[T]], *, destination: str, subject: Subject, **guarding: Unpack[Guarding]
) -> Callable[..., Coroutine[Any, Any, Result[T]]]: ...


@overload
def guarded_step(
    function: Callable[..., T], *, destination: str, subject: Subject, **guarding: Unpack[Guarding]
) -> Callable[..., Result[T]]: ...


def guarded_step(
    function: Callable[..., Any], *, destination: str, subject: Subject, **guarding: Unpack[Guarding]
) -> Callable[..., Any]:
    """As `Case.guard`, for a function that a node calls. Where the guard must wait, the graph is interrupted."""
    binding = Binding(function, destination, subject, guarding)
    options, outcome = options_in(guarding), guarding.get("outcome", binding.action)

    @wraps(function)
    def blocking(*args: Any, **kwargs: Any) -> Result[Any]:
        return run(carry_out(outcome, binding.bind(args, kwargs), options))

    @wraps(function)
    async def awaiting(*args: Any, **kwargs: Any) -> Result[Any]:
        return await arun(carry_out(outcome, binding.bind(args, kwargs), options))

    return awaiting if inspect.iscoroutinefunction(function) else blocking


def current_thread() -> tuple[CasekeepSaver, RunnableConfig]:
    config = ensure_config()
    if not isinstance(saver := config["configurable"].get(CONFIG_KEY_CHECKPOINTER), CasekeepSaver):
        raise TypeError("A guarded call needs its thread's case. Run it in a graph compiled with a CasekeepSaver.")
    return saver, config


def carry_out(outcome: str, call: Call, options: Options, tool_call_id: str | None = None) -> Steps[Result[Any]]:
    """It raises a CasekeepError only if that is the last word. Whatever may yet change interrupts the graph."""
    saver, config = current_thread()
    gathering, case_id, work = Gathering.join(config["configurable"]["checkpoint_ns"]), None, None
    try:
        case_id = yield Step(partial(saver.case_id, config), partial(saver.acase_id, config))
        # The case is the graph's, so a lease that another agent left behind must not keep it waiting.
        work, record = yield from saver.client.desk.enter(None, {"id": case_id, "takeover": True})
        try:
            return (yield from _perform(work, outcome, record.outcomes.get(outcome), call, options))
        finally:
            yield from saver.client.desk.leave(work)
    except CasekeepError as error:
        # An earlier run may have sent, for all that is known before the case is entered or while a report is owed.
        if work and outcome not in work.owed and _is_final(error):
            raise
        gathering.note(error, outcome=outcome, tool_call_id=tool_call_id)
    finally:
        gathering.leave()
    return (yield from gathering.pause(case_id))


def _perform(work: Work, key: str, earlier: Outcome | None, call: Call, options: Options) -> Steps[Result[Any]]:
    # The guard would try again, but to LangGraph this is the same call, and it has had its answer.
    if rejection := _rejection(earlier, call.asked):
        raise rejection
    try:
        return (yield from perform(work, key, call.asked, call.send, options, call.secrets))
    except DifferentEffect as different:
        if (attempt := (yield from work.read()).outcomes[key].attempt) and attempt.status != "failed":
            result_of(attempt, different.effect)  # It raises while that other effect is unknown.
        raise
    except CasekeepError:
        raise
    except Exception as error:
        # The guard lets a rejection through as it was raised. Casekeep's copy has had credentials taken out.
        if rejection := _rejection((yield from work.read()).outcomes.get(key), call.asked):
            raise rejection from error
        raise


def _rejection(outcome: Outcome | None, asked: Effect) -> Failed | None:
    """The destination's "no", if that is how the latest attempt at these very fields ended."""
    if not (outcome and (attempt := outcome.attempt) and (proposal := outcome.proposal)):
        return None
    rejected = attempt.status == "failed" and any(each["result"] == "rejected" for each in attempt.raw["receipts"])
    asked = replace(asked, amount=proposal.effect.amount) if proposal.lowered_by else asked
    if rejected and attempt.revision == proposal.revision and asked == proposal.effect:
        return Failed(f"{asked.destination} rejected it: {attempt.error}")
    return None


def _is_final(error: CasekeepError) -> bool:
    if isinstance(error, OutcomeUnknown):
        return error.attempt_status == "abandoned"
    if isinstance(error, Refused | ChangesRequested | Failed | DifferentEffect | Invalid | TooLarge):
        return True
    return isinstance(error, Blocked) and bool(error.codes & FINAL) and not error.codes & UNSETTLED
