"""Recording work that an agent did before Casekeep knew of it.

Such a case is closed from the start and cannot be reopened, so nothing in it can be dispatched. Its attempts take no
slot and block no identity. They can still be reconciled.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from cases.actions.evidence import record_report
from cases.actions.opening import create_case, known_case
from cases.actions.proposals import add_revision
from cases.actions.settlement import Settlement
from cases.actions.turns import Turn
from cases.models import Attempt, Case, Checkpoint, Destination, Outcome, Revision
from cases.queries.lines import Line
from cases.rules.attempts import AttemptFacts
from cases.rules.effects import Effect
from cases.rules.inputs import NewCase, NewCheckpoint
from cases.rules.vocabulary import Basis, CaseStatus, Origin, Result
from core.errors import Forbidden
from core.models import Actor
from core.rules.roles import Role
from core.transactions import action
from retention.actions.folders import set_closed
from retention.rules.vocabulary import Lifetime

IMPORTERS = (Role.REVIEWER, Role.MANAGER)
# A transcript names tools, not the systems behind them.
DESTINATION = "transcript"
DISPOSITION = "Imported from a transcript, as history. Nothing in it can be sent."


@dataclass(frozen=True, kw_only=True)
class PastWrite:
    action: str
    subject: str
    description: str
    arguments: Any
    result: Result
    response: Any
    correlation_id: str | None
    possible_duplicate: bool


@dataclass(frozen=True, kw_only=True)
class PastRun:
    case: NewCase
    checkpoint: NewCheckpoint
    writes: Sequence[PastWrite]


def require_importer(by: Actor | None, workflow: str) -> None:
    """With no `by`, someone at the server's command line is importing."""
    if by:
        by.require(*IMPORTERS)
        if not by.entitled_to(workflow):
            raise Forbidden("You are not entitled to this workflow. Ask an administrator.", code="not_entitled")


@action
def record_run(*, run: PastRun, trust_receipts: bool, by: Actor | None) -> Case | None:
    """The new case, or None if the workflow already has one with this reference."""
    require_importer(by, run.case.workflow)
    if known_case(run.case):
        return None
    case = create_case(run.case, by=by, origin=Origin.TRANSCRIPT)
    # The importer opened the case. What follows is not their doing, and they do not own it.
    turn = Turn(case, None, case.opened_at)
    turn.change(owner=None)
    # First, so that each record is written with its final dates.
    set_closed(case.folder, turn.now, now=turn.now)
    destination = Destination.objects.get_or_create(name=DESTINATION)[0]
    for position, (key, tries) in enumerate(_by_outcome(run.writes).items()):
        line = Line(_outcome(turn, key, tries[0].description, position), None)
        for number, write in enumerate(tries, start=1):
            attempt = _attempt(turn, line, write, destination, number)
            field = "receipt" if write.result == Result.ACCEPTED else "error"
            said = {field: write.response, "correlation_id": write.correlation_id}
            record_report(_PastSettlement(turn, attempt, trust_receipts), write.result, said)
    _checkpoint(turn, run.checkpoint)
    _close(turn)
    turn.finish()
    return case


class _PastSettlement(Settlement):
    """Whether a receipt is proof is the importer's choice, where otherwise it is the destination's setting."""

    def __init__(self, turn: Turn, attempt: Attempt, trust_receipts: bool) -> None:
        super().__init__(turn, attempt)
        self.accepts = frozenset([Basis.RECEIPT] if trust_receipts else [])

    @property
    def facts(self) -> AttemptFacts:
        return replace(super().facts, accepts=self.accepts)


def _by_outcome(writes: Sequence[PastWrite]) -> dict[str, list[PastWrite]]:
    """A write that follows a rejected one of the same action and subject is another try at the same outcome."""
    outcomes: dict[str, list[PastWrite]] = {}
    latest: dict[tuple[str, str], list[PastWrite]] = {}
    uses: Counter[str] = Counter()
    for write in writes:
        tries = latest.get((write.action, write.subject))
        if tries is None or tries[-1].result != Result.REJECTED:
            # A key stands in URLs, and a full stop sets off its number.
            name = write.action.replace("/", "_").replace(".", "_")[:190].strip()
            uses[name] += 1
            key = name if uses[name] == 1 else f"{name}.{uses[name]}"
            tries = outcomes[key] = latest[write.action, write.subject] = []
        tries.append(write)
    return outcomes


def _outcome(turn: Turn, key: str, description: str, position: int) -> Outcome:
    """History is as long as it was, so the limit on a live case's outcomes does not apply."""
    record = turn.store.write("outcome", {"description": description})
    outcome = Outcome.objects.create(case=turn.case, key=key, position=position, record=record)
    turn.note("outcome.added", about=outcome.pk, record=record, outcome=key)
    return outcome


def _attempt(turn: Turn, line: Line, write: PastWrite, destination: Destination, number: int) -> Attempt:
    # No amount is taken from the arguments: a transcript does not say whether 4000 is in cents.
    effect = Effect(
        destination=destination.name,
        environment=turn.case.environment,
        action=write.action,
        subject=write.subject,
        amount=None,
        currency="",
        arguments=write.arguments,
    )
    revision = Revision(at=turn.now, destination=destination)
    add_revision(turn, line, revision, effect, {}, [])
    attempt = Attempt.objects.create(
        case=turn.case,
        outcome=line.outcome,
        revision=revision,
        number=number,
        dispatched_at=turn.now,
        changed_at=turn.now,
        send_by=turn.now,
        imported=True,
        possible_duplicate=write.possible_duplicate,
    )
    flagged = write.possible_duplicate or None
    turn.note("attempt.imported", about=attempt.pk, outcome=line.outcome.key, attempt=number, repeat=flagged)
    return attempt


def _checkpoint(turn: Turn, stated: NewCheckpoint) -> None:
    record = turn.store.write("checkpoint", stated.as_sent(), lifetime=Lifetime.WORKFLOW)
    checkpoint = Checkpoint.objects.create(case=turn.case, number=1, state=stated.state, record=record, at=turn.now)
    turn.change(state=stated.state, checkpoint_count=1, checkpointed_at=turn.now)
    turn.note("checkpoint.written", about=checkpoint.pk, record=record, number=1, state=stated.state)


def _close(turn: Turn) -> None:
    """Unlike a live case, it closes with effects unsettled: nobody is left to verify each one."""
    record = turn.store.keep_evidence("ending", {"disposition": DISPOSITION})
    turn.case.proposals.update(review_at=None)
    turn.change(status=CaseStatus.CLOSED, ended_at=turn.now, ending=record)
    turn.note("case.closed", record=record)
