"""The client's guard, run from a graph's node in the thread's own case."""

import inspect
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, Unpack, overload

from casekeep_client.adapters.guarded_call import GuardedCall
from casekeep_client.adapters.waiting import MustWait
from casekeep_client.binding import Binding
from casekeep_client.case import GuardOptions, Subject, effect_options
from casekeep_client.langgraph.interrupts import NodeWaits
from casekeep_client.langgraph.running_thread import RunningThread, ThreadOptions
from casekeep_client.shapes import Result
from casekeep_client.steps import Step, Steps, arun, run

T = TypeVar("T")


class StepOptions(GuardOptions, ThreadOptions, total=False):
    pass


@overload
def guarded_step(  # type: ignore[overload-overlap]
    function: Callable[..., Awaitable[T]], *, destination: str, subject: Subject, **guard_options: Unpack[StepOptions]
) -> Callable[..., Coroutine[Any, Any, Result[T]]]: ...


@overload
def guarded_step(
    function: Callable[..., T], *, destination: str, subject: Subject, **guard_options: Unpack[StepOptions]
) -> Callable[..., Result[T]]: ...


def guarded_step(
    function: Callable[..., Any], *, destination: str, subject: Subject, **guard_options: Unpack[StepOptions]
) -> Callable[..., Any]:
    """As `Case.guard`, for a function that a node calls. Where the guard must wait, the graph is interrupted."""
    workflow, client = guard_options.pop("workflow", None), guard_options.pop("client", None)
    binding = Binding(function, destination, subject, guard_options)
    options, outcome = effect_options(guard_options), guard_options.get("outcome", binding.action)

    def steps(*args: Any, **kwargs: Any) -> Steps[Result[Any]]:
        thread, call = RunningThread(workflow, client), binding.bind(args, kwargs)
        if thread.checkpoints:
            # Its key may be made from the state, so that is saved first wherever LangGraph is going to save it.
            call = replace(call, before_sending=thread.checkpoints.wait_for_saves)
        return perform_or_interrupt(thread, GuardedCall(outcome, call, options))

    @wraps(function)
    def blocking(*args: Any, **kwargs: Any) -> Result[Any]:
        return run(steps(*args, **kwargs))

    @wraps(function)
    async def awaiting(*args: Any, **kwargs: Any) -> Result[Any]:
        return await arun(steps(*args, **kwargs))

    return awaiting if inspect.iscoroutinefunction(function) else blocking


def perform_or_interrupt(
    thread: RunningThread, call: GuardedCall, tool_call_id: str | None = None, *, first: Iterable[Step] = ()
) -> Steps[Result[Any]]:
    """Perform the effect. A final CasekeepError is raised, and one that waiting may clear interrupts the graph."""
    waits = NodeWaits.join(thread.task)
    try:
        return (yield from call.perform(thread.address.client, thread.open_case(first)))
    except MustWait as wait:
        case_id = wait.case_id
        waits.waiting.append(wait.as_json(tool_call_id))
    finally:
        waits.leave()
    return (yield from waits.pause(case_id))
