"""A ledger that has lost entries is noticed, and so is a database that has."""

import json
from contextlib import suppress
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection, transaction

from casekeep.operations.backup import ledger_check
from casekeep.operations.embedded.errors import CannotRun
from cases.models import Freeze
from core import ledger
from core.actions.actors import set_active
from core.db import clock
from core.models import LedgerEntry
from tests.casekeep.operations.backup.test_finish_restore import rewind
from tests.casekeep.operations.backup.test_restore import PAT, SAM, backups, is_destroyed, lift

__all__ = ["backups"]

committed = pytest.mark.django_db(transaction=True)

LOSSES = {
    "deleted": lambda file: file.unlink(),
    "cut in a line": lambda file: file.write_bytes(file.read_bytes()[:-9]),
    "first line gone": lambda file: file.write_bytes(file.read_bytes().partition(b"\n")[2]),
}


def run(command, *options):
    call_command(command, *options, stdout=(out := StringIO()), stderr=out)
    return out.getvalue()


def recover(backups):
    """Put the database back behind Casekeep's back. As a real recovery does, it ends the connection."""
    with transaction.atomic():
        rewind(backups.file)
    connection.close()


@pytest.mark.parametrize("lose", LOSSES.values(), ids=LOSSES)
def test_a_ledger_that_lost_entries_stops_a_restore_until_that_is_accepted(world, backups, lose):
    notes = [world.open(subjects=[subject]).record() for subject in (PAT, SAM)]
    backups.make()
    world.request("erasure", PAT)
    world.request("erasure", SAM)
    lose(ledger.path())

    with pytest.raises(CommandError, match="deleted or cut"):
        run("verify")
    with pytest.raises(CannotRun, match=r"deleted or cut.*--accept-ledger-loss"):
        backups.restore()
    backups.restore("--accept-ledger-loss")

    assert all(map(is_destroyed, notes))
    assert "chains verify" in run("verify")


def test_a_lost_ledger_is_written_again_even_after_new_entries(world):
    world.request("erasure", PAT)
    whole = ledger.in_file(ledger.path())
    ledger.path().unlink()
    world.request("erasure", SAM)
    with pytest.raises(CommandError, match=r"lacks 1 entry.*mend_ledger"):
        run("verify")
    run("mend_ledger")
    assert "chains verify" in run("verify")
    assert ledger.in_file(ledger.path()).keys() > whole.keys()


def test_the_ledger_of_an_earlier_release_is_taken_as_it_is_and_then_watched(world):
    world.request("erasure", PAT)
    entry = json.loads(ledger.path().read_text())
    del entry[ledger.BEFORE_COMMIT]
    ledger.path().write_text(json.dumps(entry) + "\n")
    LedgerEntry.objects.all().delete()
    assert "chains verify" in run("verify")
    ledger.path().unlink()
    with pytest.raises(CommandError, match="deleted or cut"):
        run("verify")


def test_a_machine_answers_only_for_its_own_part_of_the_ledger(world, settings, tmp_path):
    world.request("erasure", PAT)
    other = ledger.path()
    settings.EMBEDDED_DATABASE, settings.ERASURE_LEDGER = False, tmp_path / "this machine's"
    assert "written to another file: 1" in run("verify")
    assert "another file" not in run("verify", "--ledger", other)


def test_a_new_home_needs_no_flag_and_says_what_it_could_not_replay(world, backups):
    backups.make()
    world.request("erasure", PAT)
    ledger.path().unlink()
    LedgerEntry.objects.all().delete()
    assert "nothing since then could be replayed" in backups.restore()


def test_an_unwritable_ledger_stops_no_deactivation_and_hears_of_it_later(world, django_capture_on_commit_callbacks):
    person = world.add_person()
    ledger.path().mkdir()
    with django_capture_on_commit_callbacks(execute=True):
        set_active(actor=person.actor, active=False, by=None)
    person.get("/cases", 401)
    ledger.path().rmdir()
    world.run("propagation")
    assert {entry["type"] for entry in ledger.in_file(ledger.path()).values()} == {"tokens.revoked", "access.changed"}


@committed
def test_a_recovered_database_is_made_safe_before_the_first_request(world, backups):
    case, pats, left = world.open(), world.open(subjects=[PAT]).record(), world.add_person()
    proposal = case.approved()
    backups.make()
    world.request("erasure", PAT)
    set_active(actor=left.actor, active=False, by=None)
    recover(backups)
    with pytest.raises(CommandError, match="behind its ledger"):
        run("verify")

    left.get("/cases", 401)

    assert is_destroyed(pats)
    assert "frozen" in case.dispatch(proposal, 409).blockers
    lift(world)
    connection.close()
    world.run("propagation")
    assert (Freeze.objects.count(), "chains verify" in run("verify")) == (1, True)


@committed
def test_a_recovery_that_lost_only_a_dispatch_is_noticed_by_any_job(world, backups):
    case = world.open()
    proposal = case.approved()
    backups.make()
    case.dispatch(proposal)
    recover(backups)
    world.run("expiry")
    assert Freeze.objects.count() == 1
    assert "frozen" in case.dispatch(proposal, 409).blockers
    assert not ledger_check.database_is_behind()


@committed
def test_an_entry_whose_transaction_is_running_or_failed_is_no_recovery(world):
    world.open()
    with suppress(ZeroDivisionError), transaction.atomic():
        with suppress(KeyError), transaction.atomic():
            ledger.append("records.deleted", at=clock.now(), records=[])
            raise KeyError
        assert not ledger_check.database_is_behind()
        raise ZeroDivisionError
    assert not ledger_check.database_is_behind()
    assert "chains verify" in run("verify")


def test_a_new_database_is_not_behind_an_earlier_ones_ledger(world):
    entry = {"format": 1, "type": "records.deleted", "at": clock.now().isoformat(), "records": []}
    ledger.path().write_text(json.dumps(entry | {ledger.BEFORE_COMMIT: None}) + "\n")
    world.open()
    assert not ledger_check.database_is_behind()
