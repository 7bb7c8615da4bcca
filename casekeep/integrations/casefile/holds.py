"""Exports and imports the holds on a case."""

from collections.abc import Iterator
from uuid import UUID

from django.db.models import Q

from casekeep.integrations.casefile.format import CaseFile, FiledHold
from retention.actions.holds import place_hold
from retention.models import Folder, Hold, Subject
from retention.queries.access import Reader
from retention.rules.inputs import NewHold

_COVERED = {"case": "the case", "subject": "one of its subjects", "retention_class": "a class of its records"}


def holds_on(folder: Folder, reader: Reader) -> list[FiledHold]:
    subjects = Subject.objects.filter(pk__in=[*folder.subjects, *folder.other_subjects])
    classes = folder.records.filter(destroyed_at=None).values("retention_class")
    covering = (
        Q(case=folder)
        | Q(subject_keys__overlap=list(subjects.values_list("key", flat=True)))
        | Q(retention_class__in=classes)
    )
    holds = list(Hold.objects.filter(covering, released_at=None).order_by("placed_at", "pk"))
    records = reader.read_many(hold.record_id for hold in holds)
    return [
        FiledHold(
            id=hold.pk,
            covers="case" if hold.case_id else "retention_class" if hold.retention_class_id else "subject",
            placed_at=hold.placed_at,
            # The reason of a wider hold can be about other cases and other people.
            reason=records.text(hold.record_id, "reason") if hold.case_id else None,
        )
        for hold in holds
    ]


def holds_in(file: CaseFile) -> list[FiledHold]:
    return list({hold.id: hold for hold in (*_in_chain(file), *(file.holds or ()))}.values())


def keep_holds(file: CaseFile, holds: list[FiledHold]) -> Iterator[str]:
    """Each becomes a hold on this case alone, since a file must not change what happens to other cases here."""
    for hold in holds:
        origin = f"Came with an imported case. It was placed on {_COVERED[hold.covers]} on {hold.placed_at:%Y-%m-%d}."
        reason = f"{origin} {hold.reason}" if hold.reason else origin
        place_hold(asked=NewHold.model_construct(case=file.case.id, reason=reason), by=None)
    if holds:
        yield f"Holds that came with it: {len(holds)}. Each now covers this whole case, until privacy staff release it."
    if file.holds is None:
        yield "This file is too old to list holds on its subjects or classes. Ask the other installation about those."


def _in_chain(file: CaseFile) -> list[FiledHold]:
    """The case's own holds are in its chain, even in a file that lists none. Each import places them afresh."""
    holds: dict[UUID, FiledHold] = {}
    for event in file.events:
        if event.type == "case.imported" and "holds" in event.data:
            holds.clear()
        elif event.type == "hold.placed" and event.about:
            holds[event.about] = FiledHold(id=event.about, covers="case", placed_at=event.at, reason=None)
        elif event.type == "hold.released" and event.about:
            holds.pop(event.about, None)
    return list(holds.values())
