"""Recording work that an agent did before Casekeep knew of it.

Such a case is closed from the start and cannot be reopened, so nothing in it can be dispatched. Its attempts take no
slot and block no identity. They can still be reconciled.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from cases.actions.evidence import record_report
from cases.actions.locking import LockedCase
from cases.actions.names import destination_named
from cases.actions.opening import create_case, known_case
from cases.actions.outcomes import create_outcome
from cases.actions.proposals import add_revision
from cases.actions.settlement import Settlement, lock_attempt
from cases.actions.statements import carry_over_stored
from cases.models import Attempt, Case, Checkpoint, Destination, Revision
from cases.queries.outcome_history import OutcomeHistory
from cases.queries.sources import fields_of
from cases.queries.spellings import may_use_workflow
from cases.rules.attempts import AttemptFacts
from cases.rules.effects import Effect
from cases.rules.inputs import NewCase, NewCheckpoint, NewOutcome
from cases.rules.vocabulary import Basis, CaseStatus, Origin, Result
from core.db.transactions import action
from core.errors import Forbidden
from core.models import Actor
from core.rules import jsontext
from core.rules.roles import Role
from retention.actions.folders import set_closed
from retention.actions.subjects import add_to_folder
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
    # Keyed hashes by which the case is found when the run is imported again.
    lookups: Sequence[str] = ()
    # The cases that hold its earlier part, and those of their writes that have got a result since.
    earlier_cases: Collection[UUID] = ()
    late_results: Sequence[PastWrite] = ()


def require_importer(by: Actor | None, workflow: str) -> None:
    """Check that `by` may import into this workflow. With no `by`, the import is from the server's command line."""
    if by:
        by.require(*IMPORTERS)
        if not may_use_workflow(by, workflow):
            raise Forbidden("You are not entitled to this workflow. Ask an administrator.", code="not_entitled")


@action
def record_run(*, run: PastRun, trust_receipts: bool, by: Actor | None) -> Case | None:
    """The new case, or None if the workflow already has one with this reference."""
    require_importer(by, run.case.workflow)
    if known_case(run.case):
        return None
    for write in run.late_results:
        _add_late_result(write, run, trust_receipts)
    case = create_case(run.case, by=by, origin=Origin.TRANSCRIPT)
    # The importer opened the case. What follows is not their doing, and they do not own it.
    locked = LockedCase(case, None, case.opened_at)
    locked.change(owner=None)
    # First, so that each record is written with its final dates.
    set_closed(case.folder, locked.now, now=locked.now)
    destination = destination_named(DESTINATION)
    for position, (key, tries) in enumerate(_by_outcome(run.writes).items()):
        # The limit on a live case's outcomes does not apply to history.
        asked = NewOutcome.model_construct(key=key, description=tries[0].description, after=[])
        history = OutcomeHistory(create_outcome(locked, asked, position=position, field=""), None)
        for number, write in enumerate(tries, start=1):
            attempt = _attempt(locked, history, write, destination, number)
            _report(_PastSettlement(locked, attempt, trust_receipts), write)
    _checkpoint(locked, run.checkpoint)
    _close(locked, run.lookups)
    locked.finish()
    return case


class _PastSettlement(Settlement):
    """Whether a receipt is proof is the importer's choice, where otherwise it is the destination's setting."""

    def __init__(self, locked: LockedCase, attempt: Attempt, trust_receipts: bool) -> None:
        super().__init__(locked, attempt)
        self.accepts = frozenset([Basis.RECEIPT] if trust_receipts else [])

    @property
    def facts(self) -> AttemptFacts:
        return replace(super().facts, accepts=self.accepts)


def _report(settlement: Settlement, write: PastWrite) -> None:
    field = "receipt" if write.result == Result.ACCEPTED else "error"
    record_report(settlement, write.result, {field: write.response, "correlation_id": write.correlation_id})


def _add_late_result(write: PastWrite, run: PastRun, trust_receipts: bool) -> None:
    silent = Attempt.objects.filter(
        case__in=run.earlier_cases, imported=True, reported=Result.NO_RESPONSE, revision__action=write.action
    )
    for found in silent.select_related("revision__record").order_by("dispatched_at", "outcome__position"):
        reports = [fields_of(receipt.record) for receipt in found.receipts.all() if receipt.record]
        unanswered = reports == [{"error": None, "correlation_id": write.correlation_id}]
        if unanswered and fields_of(found.revision.record).get("arguments") == _as_stored(write.arguments):
            with lock_attempt(found.pk, None) as settlement:
                add_to_folder(settlement.locked.case.folder, run.case.subjects)
                # The first export ended before the answer came. That was no lost response.
                settlement.attempt.reported = ""
                _report(_PastSettlement(settlement.locked, settlement.attempt, trust_receipts), write)
            return


def _as_stored(value: Any) -> Any:
    return jsontext.loads(jsontext.dumps(value))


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


def _attempt(
    locked: LockedCase, history: OutcomeHistory, write: PastWrite, destination: Destination, number: int
) -> Attempt:
    # No amount is taken from the arguments: a transcript does not say whether 4000 is in cents.
    effect = Effect(
        destination=destination.name,
        environment=locked.case.environment,
        action=write.action,
        subject=write.subject,
        arguments=write.arguments,
    )
    revision = Revision(at=locked.now, destination=destination)
    add_revision(locked, history, revision, effect, {}, [])
    attempt = Attempt.objects.create(
        case=locked.case,
        outcome=history.outcome,
        revision=revision,
        number=number,
        dispatched_at=locked.now,
        changed_at=locked.now,
        send_by=locked.now,
        imported=True,
        possible_duplicate=write.possible_duplicate,
    )
    flagged = write.possible_duplicate or None
    locked.note("attempt.imported", about=attempt.pk, outcome=history.outcome.key, attempt=number, repeat=flagged)
    return attempt


def _checkpoint(locked: LockedCase, stated: NewCheckpoint) -> None:
    record = locked.store.write("checkpoint", stated.as_sent(), lifetime=Lifetime.WORKFLOW)
    checkpoint = Checkpoint.objects.create(case=locked.case, number=1, state=stated.state, record=record, at=locked.now)
    locked.change(state=stated.state, checkpoint_count=1, checkpointed_at=locked.now)
    carry_over_stored(locked.case)
    locked.note("checkpoint.written", about=checkpoint.pk, record=record, number=1, state=stated.state)


def _close(locked: LockedCase, lookups: Sequence[str]) -> None:
    """Close an imported case. Unlike a live one, it may close with unsettled effects."""
    record = locked.store.keep_evidence("ending", {"disposition": DISPOSITION}, lookups=lookups)
    locked.change(status=CaseStatus.CLOSED, ended_at=locked.now, ending=record)
    locked.note("case.closed", record=record)
