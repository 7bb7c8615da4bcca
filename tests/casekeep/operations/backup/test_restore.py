import json
import zipfile
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from casekeep.operations.backup import tables
from casekeep.operations.embedded.errors import CannotRun
from cases.models import Attempt, Case
from core import journal
from core.actions.actors import set_active
from core.actions.tokens import revoke_token
from retention.actions import ledger_replay
from retention.models import Hold, Record
from tests.support.world import Caller

PAT, SAM = "email:pat@example.com", "email:sam@example.com"


class Backups:
    def __init__(self, file):
        self.file = file

    def make(self):
        call_command("backup", self.file, stdout=StringIO())

    def restore(self, *options):
        """Gives its warnings."""
        call_command("restore", self.file, *options, stdout=StringIO(), stderr=(warnings := StringIO()))
        return warnings.getvalue()

    def rewrite(self, name, change):
        with zipfile.ZipFile(self.file) as old:
            parts = {each: old.read(each) for each in old.namelist()}
        with zipfile.ZipFile(self.file, "w") as new:
            for each, data in parts.items():
                new.writestr(each, change(data) if each == name else data)

    def restate(self, **fields):
        self.rewrite("manifest.json", lambda data: json.dumps(json.loads(data) | fields))


@pytest.fixture
def backups(world, settings, tmp_path):
    settings.ERASURE_LEDGER, settings.RESTORED_KEYS = tmp_path / "ledger", tmp_path / "keys"
    for name in ("agent", "reviewer", "privacy", "admin"):
        getattr(world, name)
    return Backups(tmp_path / "backup")


def is_destroyed(record):
    return Record.objects.get(pk=record["id"]).body is None


def lift(world):
    (freeze,) = world.admin.get("/freezes")["results"]
    world.admin.post(f"/freezes/{freeze['id']}/lift", reason="Reviewed.")


def test_a_restore_voids_leases_and_approvals_and_forgets_later_cases(world, backups):
    case = world.open()
    proposal, note = case.approved(), case.record({"tab\t": "é\\N\n\u0000"})
    backups.make()
    case.resume()
    later_lease, later = case.lease, world.open().read()["number"]

    assert "no ledger newer" in backups.restore()

    assert backups.file.stat().st_mode & 0o777 == 0o600
    assert world.agent.get(f"/records/{note['id']}")["content"] == {"tab\t": "é\\N\n\u0000"}
    assert "frozen" in case.resume().blockers
    lift(world)
    case.resume()
    assert world.agent.post(f"{case.path}/heartbeat", 409, lease=later_lease).blockers == {"lease_lost"}
    assert case.dispatch(proposal, 409).blockers == {"approval_pending"}
    world.approve(proposal)
    case.dispatch(proposal)
    assert Case.objects.count() == 1
    assert world.open().read()["number"] > later
    assert not list(journal.faults())


@pytest.mark.parametrize("minutes", [0, 10])
def test_a_queued_send_becomes_unknown_and_is_listed_for_review(world, backups, stub, client, minutes):
    payments = stub((200, {}))
    world.destination(brokered=True, connector={"type": "http", "send": {"url": payments.url}})
    attempt = world.open(objective="A private matter.").sent()
    backups.make()
    world.wait(minutes=minutes)
    backups.restore()

    client.force_login(world.admin.actor)
    address = f"/status/freezes/{world.admin.get('/freezes')['results'][0]['id']}/lift/"
    page = client.get(address).text
    assert "1 case, 1 unsettled attempt" in page
    assert attempt["id"] in page
    assert "private matter" not in page
    client.post(address, {"reason": "Reviewed."})
    world.run("reconciliation")
    assert not world.admin.get("/freezes")["results"]
    assert (Attempt.objects.get().status, payments.heard) == ("unknown", [])


def test_expiry_waits_for_the_review_and_erasure_does_not(world, backups):
    case = world.open()
    old, pats = case.record(lifetime="working", lease=case.lease), world.open(subjects=[PAT]).record()
    backups.make()
    world.wait(days=1)
    backups.restore()
    world.request("erasure", PAT)
    world.run("expiry", "propagation")
    assert (is_destroyed(old), is_destroyed(pats)) == (False, True)
    lift(world)
    world.run("expiry")
    assert is_destroyed(old)


def test_what_was_tagged_after_the_backup_is_erased_again(world, backups):
    case, other = world.open(), world.open()
    note, mention, redacted, kept = case.record(), other.record(), other.record(), other.record()
    summary = other.record(kind="summary", parents=[note["id"]])
    backups.make()
    world.agent.post(f"{case.path}/subjects", subjects=[PAT])
    request = world.request("erasure", PAT, also=[mention["id"]])
    world.privacy.post(f"/records/{redacted['id']}/redact", reason="Not ours to keep.")

    for _ in range(2):
        assert not backups.restore()
        assert [is_destroyed(each) for each in (note, summary, mention, redacted, kept)] == [True] * 4 + [False]
        assert world.privacy.get(request)["status"] == "done"
        world.privacy.get(f"{request}/certificate")


def test_a_person_who_came_back_keeps_their_new_records(world, backups):
    old = world.open(subjects=[PAT]).record()
    world.request("erasure", PAT)
    world.run("propagation")
    new = world.open(subjects=[PAT]).record()
    backups.make()
    backups.restore()
    world.agent.get(f"/records/{old['id']}", 410)
    world.agent.get(f"/records/{new['id']}")


def test_holds_restrictions_and_their_ends_are_repeated_in_order(world, backups, django_capture_on_commit_callbacks):
    held, freed = (world.open(subjects=[PAT]) for _ in range(2))
    kept, gone = held.record(), freed.record()
    sams, kims = world.open(subjects=[SAM]).record(), world.open(subjects=["user:kim"]).record()
    released = world.privacy.post("/holds", reason="An audit.", case=freed.id)
    lifted = world.request("restriction", "user:kim")
    backups.make()
    hold = world.privacy.post("/holds", reason="A lawsuit.", case=held.id)
    erasure, restriction = world.request("erasure", PAT), world.request("restriction", SAM)
    with django_capture_on_commit_callbacks(execute=True):
        world.privacy.post(f"/holds/{released['id']}/release", reason="Over.")
        world.privacy.post(f"{lifted}/lift", reason="Settled.")

    backups.restore()

    assert (is_destroyed(kept), is_destroyed(gone), world.privacy.get(erasure)["status"]) == (False, True, "partial")
    assert str(Hold.objects.get(released_at=None).pk) == hold["id"]
    for record, status in [(kept, 410), (sams, 410), (kims, 200)]:
        world.agent.get(f"/records/{record['id']}", status)
    world.privacy.post(f"{restriction}/lift", reason="Settled.")
    world.agent.get(f"/records/{sams['id']}")


def test_another_home_gets_the_keys_and_keeps_the_ledger_that_it_is_given(world, backups, settings, tmp_path):
    note, case = world.open(subjects=[PAT]).record(), world.open(reference="T-1")
    backups.make()
    world.request("erasure", PAT)
    old_ledger = settings.ERASURE_LEDGER
    settings.SECRET_KEY, settings.ERASURE_LEDGER = "another secret", tmp_path / "new-ledger"

    assert not backups.restore("--ledger", old_ledger)

    assert is_destroyed(note)
    assert [each["id"] for each in world.agent.get("/cases?reference=T-1")["results"]] == [case.id]
    assert settings.ERASURE_LEDGER.read_text() == old_ledger.read_text()


def test_tokens_revoked_since_the_backup_stay_revoked(world, backups, django_capture_on_commit_callbacks):
    leaked, left = Caller(world.agent.actor), world.add_person()
    backups.make()
    with django_capture_on_commit_callbacks(execute=True):
        revoke_token(token=world.agent.actor.tokens.latest("created_at"), by=None)
        set_active(actor=left.actor, active=False, by=None)
    backups.restore()
    assert [caller.call("GET", "/cases").code for caller in (leaked, left, world.agent)] == [401, 401, 200]


def test_a_backup_of_an_older_schema_is_migrated(world, backups):
    case, current = world.open(), tables.migrations()
    connection.check_constraints()
    MigrationExecutor(connection).migrate([("reconciliation", "0001_connectors")])
    backups.make()
    call_command("migrate", verbosity=0)
    backups.restore()
    assert tables.migrations() == current
    assert case.read()["objective"] == "Refund a broken lamp."


def test_every_migration_can_run_inside_a_restore(db):
    assert all(each.atomic for each in MigrationExecutor(connection).loader.graph.nodes.values())


SPOILED = {
    "cut short": (lambda backups: backups.file.write_bytes(backups.file.read_bytes()[:-200]), "damaged"),
    "altered": (lambda backups: backups.rewrite("tables/core_actor.copy", bytes.upper), "damaged"),
    "foreign": (lambda backups: backups.file.write_text("Dear diary"), "not a Casekeep backup"),
    "newer format": (lambda backups: backups.restate(version=2), "newer"),
    "newer schema": (lambda backups: backups.restate(migrations=[["cases", "9999_later"]]), "newer"),
    "bad ledger": (lambda backups: backups.file.with_name("ledger").write_text('{"format": 1}\n'), "replayed"),
}


@pytest.mark.parametrize(("spoil", "message"), SPOILED.values(), ids=SPOILED)
def test_a_file_that_cannot_be_trusted_changes_nothing(world, backups, spoil, message):
    backups.make()
    case = world.open()
    spoil(backups)
    with pytest.raises(CannotRun, match=message):
        backups.restore()
    assert case.read()["verdict"] == "continue"


def test_a_failure_halfway_leaves_the_old_data(world, backups, monkeypatch):
    backups.make()
    case = world.open()
    monkeypatch.setattr(ledger_replay, "replay", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        backups.restore()
    assert case.read()["verdict"] == "continue"


def test_a_backup_never_overwrites_the_ledger(backups, settings):
    with pytest.raises(CannotRun, match="own data"):
        call_command("backup", settings.ERASURE_LEDGER)
