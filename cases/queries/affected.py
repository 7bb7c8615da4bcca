"""The open cases whose gate may answer differently, given what has been journalled."""

from collections.abc import Iterator, Mapping
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from cases.models import Approval, Case, Destination, Revision, Todo, Workflow
from cases.queries.outcome_history import cases_affected_by
from cases.queries.spellings import stored_spellings
from cases.rules.vocabulary import CaseStatus, OutcomeStatus, TodoKind
from core import journal
from core.models import Event
from retention.models import Folder

# The identifiers of some cases, and whether checking them is only a precaution.
Affected = tuple[QuerySet[Any, Any], bool]

# These reach proposals for the same action and subject in other cases.
_SHARED = r"^(attempt\.|refusal\.|proposal\.refused|case\.imported)"
# Any other administrative event is taken to bear on every open case.
_UNRELATED = (
    "policy_file.",
    "token.",
    "actor.password_set",
    "class.",
    "completion_webhook.",
    "holder.",
    "key.",
    "prior_figure.",
    "reply_template.",
    "sample.",
    "subscription.",
    "webhook.",
)


def affected_cases(news: Mapping[UUID, int]) -> Iterator[Affected]:
    """The cases to check again. `news` maps each stream to the number of its first new event."""
    if first := news.get(journal.ADMINISTRATION):
        yield from _by_administration(Event.objects.filter(stream=journal.ADMINISTRATION, number__gte=first))
    if not (streams := [stream for stream in news if stream != journal.ADMINISTRATION]):
        return
    yield Case.objects.filter(pk__in=streams).values("pk"), False
    new = Q(*(Q(stream=stream, number__gte=news[stream]) for stream in streams), _connector=Q.OR)
    sharing = Case.objects.filter(pk__in=Event.objects.filter(new, type__regex=_SHARED).values("stream"))
    if others := {other for case in sharing for other in cases_affected_by(case)}:
        yield Case.objects.filter(pk__in=others).values("pk"), False
    # A privacy request restricts its subject's cases, and says so only in its own stream.
    requests = Folder.objects.filter(pk__in=streams).exclude(kind="case").values_list("subjects", flat=True)
    if subjects := sorted({subject for each in requests for subject in each}):
        yield _open().filter(folder__subjects__overlap=subjects).values("pk"), False


def _by_administration(events: QuerySet[Event]) -> Iterator[Affected]:
    people, workflows, destinations = set(), set(), set()
    anyone_lost_access = anything_else = False
    for event in events.iterator():
        if event.type.startswith(_UNRELATED):
            continue
        if event.type.startswith("actor."):
            people.add(event.about)
            anyone_lost_access |= event.type != "actor.added"
        elif event.type == "policy.set":
            workflows.add(event.data["workflow"])
        elif destination := event.data.get("destination"):
            destinations.add(destination)
        else:
            anything_else = True
    unsent = Revision.objects.filter(
        current_of__case__status=CaseStatus.OPEN, proposal__outcome__status=OutcomeStatus.OPEN
    )
    if anything_else:
        yield _open().values("pk"), True
    if anyone_lost_access:
        yield Todo.objects.values("case"), True
    if people:
        approvals = Approval.objects.filter(by__in=people, ended_at=None, revision__in=unsent)
        yield approvals.values("revision__proposal__case"), False
        yield Todo.objects.filter(kind=TodoKind.SETTING).values("case"), False
        yield _open().filter(owner__in=people).values("pk"), False
    if names := workflows and stored_spellings(Workflow, *workflows):
        yield unsent.filter(proposal__case__workflow__in=names).values("proposal__case"), False
    if names := destinations and stored_spellings(Destination, *destinations):
        yield unsent.filter(destination__in=names).values("proposal__case"), False


def _open() -> QuerySet[Case]:
    return Case.objects.filter(status=CaseStatus.OPEN)
