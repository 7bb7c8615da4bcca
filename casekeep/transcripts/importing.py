"""Records each run as a case. The command and the upload page both come through here."""

from casekeep.transcripts import wording
from casekeep.transcripts.calls import Result
from casekeep.transcripts.digest import Digest, Write
from casekeep.transcripts.pieces import Problem
from casekeep.transcripts.report import Report
from cases.actions.history import PastRun, PastWrite, record_run, require_importer
from cases.queries.cases import REFERENCE
from cases.rules import vocabulary
from cases.rules.inputs import NewCase, NewCheckpoint
from core import errors
from core.models import Actor
from core.rules.names import check_key
from core.rules.types import validate
from retention.actions.subjects import subject_keys
from retention.models import Subject
from retention.queries.finding import looked_up

ERASED = "It is about a person who was erased. Remove it from your files too."
REPORTED = {
    Result.ACKNOWLEDGED: vocabulary.Result.ACCEPTED,
    Result.FAILED: vocabulary.Result.REJECTED,
    Result.UNKNOWN: vocabulary.Result.NO_RESPONSE,
}


class Importer:
    """Each run is a transaction of its own, so one that is refused spares the rest."""

    def __init__(self, *, workflow: str, trust_receipts: bool, by: Actor | None, dry_run: bool = False) -> None:
        try:
            check_key(workflow)
        except ValueError as error:
            raise errors.Invalid({"workflow": str(error)}) from None
        require_importer(by, workflow)
        self.workflow, self.by, self.dry_run = workflow, by, dry_run
        self.report = Report(trust_receipts)
        self._previewed: set[str] = set()

    def take(self, item: Digest | Problem) -> bool:
        """Whether it made a case, or in a dry run would."""
        if isinstance(item, Problem):
            self.report.add_problem(item)
            return False
        if _names_someone_erased(item):
            self.report.erased += 1
            self.report.add_problem(Problem(item.position, ERASED))
            return False
        try:
            is_new = self._would_record(item) if self.dry_run else self._record(item)
        except (errors.Invalid, errors.Erased) as refusal:
            self.report.add_problem(Problem(item.position, refusal.detail))
            return False
        if is_new:
            self.report.add_case(item)
        else:
            self.report.skipped += 1
        return is_new

    def _record(self, digest: Digest) -> bool:
        run = PastRun(
            case=_case(digest, self.workflow),
            checkpoint=_checkpoint(digest),
            writes=[_past_write(write) for write in digest.writes],
        )
        return record_run(run=run, trust_receipts=self.report.trust_receipts, by=self.by) is not None

    def _would_record(self, digest: Digest) -> bool:
        if digest.reference in self._previewed:
            return False
        self._previewed.add(digest.reference)
        return not looked_up(REFERENCE, digest.reference).filter(folder__scope=self.workflow).exists()


def _names_someone_erased(digest: Digest) -> bool:
    """Even if they have come back since: nothing tells a run from before their erasure from a later one."""
    wanted = [key for subject in digest.subjects for key in subject_keys(subject)]
    return Subject.objects.filter(key__in=wanted, erased_at__isnull=False).exists()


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
