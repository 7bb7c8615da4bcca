"""Records each run as a case. The command and the upload page both come through here."""

from casekeep.integrations.transcripts import wording
from casekeep.integrations.transcripts.digest import Digest, Write
from casekeep.integrations.transcripts.earlier_imports import MARK, EarlierImports
from casekeep.integrations.transcripts.pieces import Problem
from casekeep.integrations.transcripts.report import Report
from casekeep.integrations.transcripts.results import Result
from cases.actions.history import PastRun, PastWrite, record_run, require_importer
from cases.queries.spellings import workflow_for
from cases.rules import vocabulary
from cases.rules.inputs import NewCase, NewCheckpoint
from core import errors, keys
from core.db.transactions import action, lock_names
from core.models import Actor
from core.rules.types import checked_key, validate
from retention.queries.subjects import any_erased

ERASED = "It is about a person who was erased. Remove it from your files too."
REPORTED = {
    Result.ACKNOWLEDGED: vocabulary.Result.ACCEPTED,
    Result.FAILED: vocabulary.Result.REJECTED,
    Result.UNKNOWN: vocabulary.Result.NO_RESPONSE,
}


class Importer:
    """Each run is a transaction of its own, so one that is refused spares the rest."""

    def __init__(self, *, workflow: str, trust_receipts: bool, by: Actor | None, dry_run: bool = False) -> None:
        checked_key(workflow, field="workflow")
        require_importer(by, workflow)
        self.workflow, self.by, self.dry_run = workflow_for(workflow).name, by, dry_run
        self.report = Report(trust_receipts)
        self._earlier = EarlierImports(self.workflow)

    def import_run(self, item: Digest | Problem) -> Digest | None:
        """Import the part of the run that is new, and return it. A dry run only returns it."""
        if isinstance(item, Problem):
            self.report.add_problem(item)
            return None
        # Even if they have come back since: nothing tells a run from before their erasure from a later one.
        if any_erased(item.subjects):
            self.report.erased += 1
            self.report.add_problem(Problem(item.position, ERASED))
            return None
        try:
            new = self._new_part(item)
        except (errors.Invalid, errors.Erased) as refusal:
            self.report.add_problem(Problem(item.position, refusal.detail))
            return None
        if new:
            self.report.add_case(new)
        else:
            self.report.skipped += 1
        return new

    @action
    def _new_part(self, digest: Digest) -> Digest | None:
        if not self.dry_run:
            lock_names(keys.pseudonyms(MARK, self.workflow, digest.identity.name))
        earlier = self._earlier.of(digest)
        new, answered = digest.after(earlier.steps), digest.answered_after(earlier.steps)
        if new.continues and not (new.writes or new.reads or answered):
            return None
        if self.dry_run:
            self._earlier.add_previewed(digest)
            return new
        run = PastRun(
            case=_case(new, self.workflow),
            checkpoint=_checkpoint(new),
            writes=[_past_write(write) for write in new.writes],
            lookups=[keys.pseudonym(MARK, mark) for mark in digest.identity.marks()],
            earlier_cases=earlier.cases,
            late_results=[_past_write(write) for write in answered],
        )
        return new if record_run(run=run, trust_receipts=self.report.trust_receipts, by=self.by) else None


def _case(digest: Digest, workflow: str) -> NewCase:
    fields = {
        "workflow": workflow,
        "objective": digest.objective,
        "reference": digest.reference,
        "conversation": digest.conversation or None,
    }
    # Past the API's limit on their number: a subject left out would be missed by an erasure.
    return validate(NewCase, fields).model_copy(update={"subjects": digest.subjects})


def _checkpoint(digest: Digest) -> NewCheckpoint:
    data = {
        "last_reply": digest.last_reply,
        "reads": dict(digest.reads.most_common(50)),
        "run": digest.labels,
        "warnings": digest.warnings,
    }
    kept = {name: value for name, value in data.items() if value}
    return validate(NewCheckpoint, {"state": "imported", "summary": digest.summary, "data": kept})


def _past_write(write: Write) -> PastWrite:
    return PastWrite(
        action=write.tool,
        subject=write.subject or "not named",
        description=wording.describe(write.tool, write.subject),
        arguments=write.arguments,
        result=REPORTED[write.result],
        response=write.response,
        correlation_id=write.call_id or None,
        possible_duplicate=write.possible_duplicate,
    )
