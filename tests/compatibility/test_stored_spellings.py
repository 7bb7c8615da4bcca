"""What an earlier release stored under one spelling holds against the others."""

import pytest

from cases.models import Attempt, Freeze
from core.actions import rotation
from tests.compatibility.test_stored import STORED, Stored, run


@pytest.fixture(params=["migrated", pytest.param("restored under another key", marks=pytest.mark.long)])
def upgraded(request, upgrades, world, settings, tmp_path):
    settings.ERASURE_LEDGER, settings.RESTORED_KEYS = tmp_path / "ledger", tmp_path / "keys"
    stored = Stored(STORED / "3", world, settings)
    if request.param == "migrated":
        upgrades.open(stored)
        return
    settings.KEYRING_SECONDS = 0
    rotation.put_in_use(settings.SECRET_KEY, retiring=[])
    run("restore", stored.folder / "backup.zip", "--ledger", stored.folder / "ledger.jsonl")
    stored.take_up_its_tokens()
    world.admin.post(f"/freezes/{Freeze.objects.get().pk}/lift", reason="Reviewed.")


def stopped_by(world, **fields):
    case = world.open()
    return case.dispatch(case.propose(**fields), 409).blockers - {"approval_pending"}


def test_stored_effects_refusals_and_policies_hold_in_any_spelling(upgraded, world):
    assert stopped_by(world, destination="bank", subject="order 7") == {"effect_unknown"}
    assert stopped_by(world, subject="paid", arguments={"fee": "2.5"}) == {"effect_done"}
    assert stopped_by(world, subject="refused oddly") == {"refused"}
    # Its content was erased, so only the earlier hash is left.
    assert stopped_by(world, destination="bank", subject="forgotten") == {"effect_done"}
    for workflow, approvals in (("Returns", 0), ("RETURNS", 2), ("credits", 2)):
        assert world.open(workflow=workflow).propose(action="Refund")["approvals_needed"] == approvals

    world.wait(minutes=5)
    first, second = Attempt.objects.filter(revision__destination__in=["Ledger", "ledger"]).order_by("shares_slot")
    for attempt in (first, second):
        assert stopped_by(world, destination="LEDGER", subject="twice") == {"effect_unknown"}
        world.resolve({"id": attempt.pk}, "failed")
    assert stopped_by(world, destination="LEDGER", subject="twice") == set()
