import pgtrigger
import pytest
from django.db import DatabaseError, transaction

from core import journal
from core.models import Event


def test_the_database_refuses_to_change_the_journal(world):
    events = Event.objects.filter(stream=world.open().id)
    for change in (lambda: events.update(type="x"), events.delete):
        with pytest.raises(DatabaseError), transaction.atomic():
            change()


@pytest.mark.parametrize(
    "tamper",
    [
        lambda events: events.filter(number=2).update(data={"outcome": "other"}),
        lambda events: events.filter(number=2).update(actor=None),
        lambda events: events.filter(number=2).delete(),
        lambda events: events.filter(number=3).delete(),
        lambda events: events.delete(),
    ],
)
def test_an_altered_or_shortened_chain_does_not_verify(world, tamper):
    case = world.open()
    assert list(journal.faults()) == []
    with pgtrigger.ignore("core.Event:append_only"):
        tamper(Event.objects.filter(stream=case.id))
    assert case.id in next(journal.faults())
