"""Changing which identifiers an open request is for."""

from collections.abc import Sequence
from uuid import UUID

from core import journal
from core.db.transactions import action
from core.errors import Invalid
from core.models import Actor
from retention.actions.requests import Handling, handle, write_paper
from retention.actions.store import Writer
from retention.actions.subjects import rows_of_person, tag, untag
from retention.models import PrivacyRequest
from retention.queries.changes import restriction_on
from retention.queries.plans import Plan
from retention.queries.requests import identifiers_in, paper_of
from retention.queries.subjects import distinct, match_all, parse
from retention.rules.inputs import MAX_IDENTIFIERS


@action
def set_identifiers(*, request_id: UUID, identifiers: Sequence[str], by: Actor) -> PrivacyRequest:
    with handle(request_id, by) as handling:
        handling.require_open()
        change_identifiers(handling, identifiers)
        forget_void_decisions(handling)
        return handling.request


def change_identifiers(handling: Handling, given: Sequence[str]) -> None:
    """The identity check was of the first identifier, so it must be made again if that one goes."""
    request, folder, paper = handling.request, handling.request.folder, paper_of(handling.request)
    before, after = identifiers_in(paper), distinct(given)
    if len(after) > MAX_IDENTIFIERS:
        raise Invalid({"subjects": f"A request takes up to {MAX_IDENTIFIERS} identifiers. Open another for the rest."})
    if after == before:
        return
    kept = {parse(each).exact for each in after}
    removed = [each for each in before if parse(each).exact not in kept]
    if not before or before[0] in removed:
        request.verified_at, request.verified_by = None, None
    if removed == before:
        # It may now be for somebody else altogether.
        request.same_person, request.other_people, request.dismissed = [], [], []
    request.subjects, living = rows_of_person(after)
    dropped = set(match_all(removed).similar) - set(match_all(after).similar)
    request.same_person = sorted(set(request.same_person) - dropped - set(request.subjects))
    request.other_people = sorted(set(request.other_people) - set(request.subjects))

    restriction_on([*folder.subjects, *living], lock=True)
    papers = folder.records.filter(destroyed_at=None)
    # An earlier version still spells out what was removed, so it stays that person's to have erased.
    untag(papers.exclude(kind=request.record.kind), sorted(set(folder.subjects) - set(living)))
    tag(papers, living)
    folder.subjects = living
    folder.save(update_fields=["subjects"])
    content = paper | {"subject": after[0], "subjects": after[1:]}
    request.record = write_paper(Writer(folder, handling.by, handling.now), content)
    journal.append(
        request.pk,
        "request.identifiers_changed",
        by=handling.by,
        at=handling.now,
        about=request.pk,
        record=request.record,
        count=len(after),
    )


def forget_void_decisions(handling: Handling) -> None:
    """A record that was kept as another person's goes after all, once that person turns out to be the requester."""
    request = handling.request
    request.keep = sorted(
        Plan(request, handling.now).keepable.filter(pk__any=request.keep).values_list("pk", flat=True)
    )
