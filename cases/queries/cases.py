"""Finding cases. Each loader fetches and authorises together."""

from datetime import datetime
from typing import TypeVar, cast
from uuid import UUID

from django.db.models import Model, QuerySet, TextField
from django.db.models.functions import Cast

from cases.models import Case
from cases.queries.search import with_words
from cases.queries.spellings import workflow_for
from core.db import clock, prepared
from core.errors import NotFound
from core.models import Actor
from retention.queries.access import Reader, barred_from, folders_open_to, refusal
from retention.queries.lookups import looked_up
from retention.rules.vocabulary import Withheld

Row = TypeVar("Row", bound=Model)

REFERENCE, CONVERSATION, CORRELATION = "reference", "conversation", "correlation"
NO_SUCH_CASE = "There is no such thing, or you are not entitled to its case."


def load_unchecked(case_id: UUID) -> Case:
    """Load a case with no access check: for jobs, and for callers that check access themselves."""
    return load_unchecked_with_time(case_id)[0]


def load_unchecked_with_time(case_id: UUID, *, with_policy: bool = True) -> tuple[Case, datetime]:
    """Load a case with no access check, and the database's time. Without its policy, that is read on first use."""
    if (case := (_timed_case_and_policy if with_policy else _timed_case).first(case_id)) is None:
        raise NotFound(NO_SUCH_CASE)
    case.workflow.document_text = vars(case).pop("policy_text", "")
    return case, clock.from_database(vars(case).pop("read_at"))


@prepared.Query
def _timed_case(case_id: UUID) -> QuerySet[Case]:
    related = Case.objects.select_related("workflow", "folder__scope", "owner", "opened_by", "lease_holder")
    return related.defer("workflow__document").annotate(read_at=clock.reading()).filter(pk=case_id)


@prepared.Query
def _timed_case_and_policy(case_id: UUID) -> QuerySet[Case]:
    case: QuerySet[Case] = _timed_case.build(case_id)
    return case.annotate(policy_text=Cast("workflow__document", TextField()))


def require_access(case: Case, by: Actor) -> None:
    if barred := barred_from(case.folder, by):
        raise NotFound(NO_SUCH_CASE) if barred == Withheld.NOT_ENTITLED else refusal(barred)


def load(case_id: UUID, by: Actor) -> Case:
    case = load_unchecked(case_id)
    require_access(case, by)
    return case


def case_id_of(model: type[Row], row_id: UUID) -> UUID:
    """The case that a proposal, attempt, conflict or refusal belongs to."""
    if not (found := prepared.rows(f"SELECT case_id FROM {model._meta.db_table} WHERE id = %s", [row_id])):
        raise NotFound(NO_SUCH_CASE)
    return cast(UUID, found[0][0])


def visible_to(by: Actor) -> QuerySet[Case]:
    return Case.objects.filter(folders_open_to(by))


def find(
    reader: Reader,
    *,
    reference: str | None = None,
    conversation: str | None = None,
    status: str | None = None,
    workflow: str | None = None,
    text: str | None = None,
) -> QuerySet[Case]:
    """The cases that match every filter. Each word of `text` must be in a record that this reader may read."""
    cases = visible_to(reader.by)
    for purpose, value in ((REFERENCE, reference), (CONVERSATION, conversation)):
        if value:
            found = looked_up(purpose, value).filter(record__in=reader.readable())
            cases = cases.filter(folder__in=found.values("folder"))
    if status:
        cases = cases.filter(status=status)
    if workflow:
        cases = cases.filter(workflow=workflow_for(workflow).name)
    return with_words(cases, text, reader) if text and text.strip() else cases
