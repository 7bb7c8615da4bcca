"""A database that something else has put back. deployment/test_operations.py does a real recovery."""

from io import StringIO

import pytest
from django.core.management import call_command

from casekeep.operations.backup import tables
from casekeep.operations.backup.archive import Archive
from casekeep.operations.embedded.errors import CannotRun
from core import journal
from tests.casekeep.operations.backup.test_restore import PAT, backups, is_destroyed, lift

__all__ = ["backups"]


def rewind(file):
    with file.open("rb") as opened:
        tables.replace_with(Archive(opened, file))


def finish(*options):
    """Gives its warnings."""
    call_command("finish_restore", *options, stdout=StringIO(), stderr=(warnings := StringIO()))
    return warnings.getvalue()


def test_erasures_are_repeated_and_authority_is_voided(world, backups):
    case, pats = world.open(), world.open(subjects=[PAT]).record()
    proposal = case.approved()
    backups.make()
    world.request("erasure", PAT)
    world.run("propagation")
    rewind(backups.file)
    assert not is_destroyed(pats)

    assert not finish()

    assert is_destroyed(pats)
    assert world.agent.post(f"{case.path}/heartbeat", 409, lease=case.lease).blockers == {"lease_lost"}
    assert "frozen" in case.resume().blockers
    lift(world)
    case.resume()
    assert case.dispatch(proposal, 409).blockers == {"approval_pending"}
    assert not list(journal.faults())


def test_a_lost_ledger_is_warned_of_and_can_be_given_later(world, backups, settings, tmp_path):
    pats = world.open(subjects=[PAT]).record()
    backups.make()
    world.request("erasure", PAT)
    rewind(backups.file)
    elsewhere = settings.ERASURE_LEDGER.rename(tmp_path / "elsewhere")

    assert "run finish_restore again with --ledger" in finish()
    assert not is_destroyed(pats)
    assert not finish("--ledger", elsewhere)
    assert is_destroyed(pats)
    assert settings.ERASURE_LEDGER.read_text() == elsewhere.read_text()


def test_an_empty_database_is_refused(db):
    with pytest.raises(CannotRun, match="DATABASE_URL"):
        finish()
