"""Records from another installation come in under the rules of this one."""

from uuid import uuid4

import pytest

from core.db import clock
from core.errors import Invalid
from retention.actions.arrivals import Arrival, admit_folder
from retention.models import Folder, Record


def arrival(body, *parents):
    kept = {"kind": "note", "lifetime": "workflow", "retention_class_id": "workflow", "created_at": clock.now()}
    return Arrival(Record(body=body, key=b"k" * 32, **kept), subjects=[], parents=parents, lookups=[])


def admit(*arrivals):
    admit_folder(Folder(id=uuid4(), scope_id="refunds"), arrivals, subjects=[], sealed=False, now=clock.now())


def test_they_inherit_from_a_parent_that_is_already_here(world):
    parent = world.open().record(purposes=["billing"], sensitivity="restricted", subjects=["user:pat"])
    world.reviewer.post(f"/records/{parent['id']}/correct", content="Right.", reason="Wrong.")
    here = Record.objects.get(pk=parent["id"])
    child = arrival(b'"A summary."', here.pk)
    grandchild = arrival(b'"Its summary."', child.record.pk)
    admit(grandchild, child)
    kept = Record.objects.values_list("purposes", "sensitivity", "status", "subjects").get(pk=grandchild.record.pk)
    assert kept == (["billing"], "restricted", "stale", here.subjects)


def test_a_credential_or_a_loop_in_the_lineage_is_refused(world):
    world.open()
    with pytest.raises(Invalid, match="credential"):
        admit(arrival(b'"sk_live_' + b"a" * 24 + b'"'))
    looped = arrival(b'"A note."')
    with pytest.raises(Invalid, match="derived from itself"):
        admit(Arrival(looped.record, subjects=[], parents=[looped.record.pk], lookups=[]))
