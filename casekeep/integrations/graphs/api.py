"""The routes that `CasekeepSaver` calls."""

from typing import Annotated
from uuid import UUID

from pydantic import Field

from casekeep.integrations.graphs import copying, discarding, reading, saving
from casekeep.integrations.graphs.shapes import Label, Thread, ThreadCheckpoints, ThreadPieces, ThreadSave, ThreadState
from cases.models import Case
from core.api.routes import Routes
from core.models import Actor
from core.rules.roles import WORKERS
from core.rules.types import Key, Reply, Request

routes = Routes("LangGraph threads", scoped=True)


class ThreadRuns(Request):
    workflow: Key
    runs: Annotated[list[Label], Field(max_length=200)]


class ThreadCase(Reply):
    case: UUID | None
    """Null if there was no such thread."""


def show_case(case: Case | None, by: Actor) -> ThreadCase:
    return ThreadCase(case=case.pk if case else None)


@routes.post("threads/save", WORKERS)
def save_to_thread(by: Actor, body: ThreadSave) -> ThreadState:
    """Save a checkpoint, writes or pieces.

    It opens the thread's case if there is none. It needs no lease, and no Idempotency-Key.
    """
    return saving.save(asked=body, by=by)


@routes.get("threads/checkpoints", WORKERS)
def read_thread(by: Actor, query: reading.CheckpointFilter) -> ThreadCheckpoints:
    """Read a thread's checkpoints, newest first."""
    return reading.read_checkpoints(query, by)


@routes.post("threads/pieces", WORKERS)
def read_thread_pieces(by: Actor, body: reading.PieceRequest) -> ThreadPieces:
    """Read the pieces that checkpoints use."""
    return reading.read_pieces(body, by)


@routes.post("threads/copy", WORKERS, show=show_case)
def copy_thread(by: Actor, body: copying.ThreadCopy) -> Case | None:
    """Copy a thread into one that is new or empty."""
    return copying.copy_thread(asked=body, by=by)


@routes.post("threads/prune", WORKERS, show=show_case)
def prune_thread(by: Actor, body: Thread) -> Case | None:
    """Prune a thread to the latest checkpoint of each namespace.

    Under a hold, the rest is hidden now and destroyed when the hold is released.
    """
    return discarding.prune_thread(asked=body, by=by)


@routes.post("threads/delete", WORKERS, show=show_case)
def delete_thread(by: Actor, body: Thread) -> Case | None:
    """Delete a thread's checkpoints and writes.

    Its case and effects remain. Under a hold, the thread is hidden now and destroyed when the hold is released.
    """
    return discarding.delete_thread(asked=body, by=by)


@routes.post("threads/delete-runs", WORKERS)
def delete_thread_runs(by: Actor, body: ThreadRuns) -> Reply:
    """Delete the checkpoints and writes of these runs, in any thread of the workflow."""
    discarding.delete_runs(workflow=body.workflow, runs=body.runs, by=by)
    return Reply()
