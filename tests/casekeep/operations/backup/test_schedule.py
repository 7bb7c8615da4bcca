import math
from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from casekeep.config.backups import Schedule, parse_schedule
from casekeep.operations import database
from casekeep.operations.backup import archive, checking, saving, schedule, trial_restore
from casekeep.operations.backup.encryption import KeyPair
from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.monitoring.gauges import Gauges
from cases.models import Freeze
from core import jobs, ledger
from core.models import BackupState, Event, Stream
from core.models.jobs import StepFailure
from tests.support.pages import person

OPERATOR = KeyPair.generate()


@pytest.fixture
def folder(world, settings, tmp_path, monkeypatch):
    """Backups are made daily, and kept for three days."""
    # First, or a process that has yet to look for its jobs would find this one too, and keep it.
    monkeypatch.setitem(jobs.registered(), schedule.JOB, None)
    settings.BACKUP_SCHEDULE = Schedule(tmp_path / "backups", every=timedelta(days=1), kept_for=timedelta(days=3))
    settings.BACKUP_RECIPIENTS = [OPERATOR.public]
    schedule.register()
    return settings.BACKUP_SCHEDULE.folder


@pytest.fixture
def faults(monkeypatch):
    """The check only opens the file, since a scratch database takes seconds. It raises what is put in this list."""
    found = []

    def check(path, keys):
        with archive.reading(path, keys):
            if found:
                raise found[0]

    monkeypatch.setattr(checking, "check", check)
    return found


def gauges():
    found = {each.name: each.samples for each in Gauges().collect()}
    return [found[f"casekeep_backup_{name}"][0].value for name in ("age_seconds", "late", "kept_too_long")]


def test_a_scheduled_backup_is_checked_with_no_private_key_on_the_server(world, folder, client, administrator):
    world.open(subjects=["user:pat"]).record()
    world.request("erasure", "user:pat")
    entries = ledger.path().read_bytes()
    assert gauges() == [math.inf, 1, 0]

    world.run("backups")

    (file,) = folder.iterdir()
    with archive.reading(file, [OPERATOR.private]) as backup:
        assert backup.manifest.made_at >= BackupState.current().good_at
    assert (ledger.path().read_bytes(), Freeze.objects.count()) == (entries, 0)
    with connection.cursor() as cursor:
        cursor.execute("SELECT datname FROM pg_database WHERE starts_with(datname, 'casekeep_check')")
        assert not cursor.fetchall()
    world.wait(hours=5)
    age, late, _ = gauges()
    assert (age // 3600, late) == (5, 0)
    assert "scratch database and verified" in client.get("/status/").text


def test_the_backlog_is_the_backup_that_is_due(world, folder, faults):
    job = jobs.registered()[schedule.JOB]
    world.run("backups")
    assert job.backlog() == 0
    world.wait(hours=25)
    assert (job.backlog(), StepFailure.objects.count()) == (1, 0)


def test_the_check_counts_the_backups_events_and_not_its_own(world, tmp_path):
    world.open()
    saving.save(tmp_path / "backup", recipients=[])
    events = Event.objects.count()
    with archive.reading(tmp_path / "backup", []) as backup:
        assert trial_restore.restore_and_verify(backup).endswith(f"Cases: 1. Events: {events}.")


def test_the_check_finds_an_altered_journal(world, tmp_path):
    world.open()
    Stream.objects.update(head=bytes(32))
    saving.save(tmp_path / "backup", recipients=[])
    with archive.reading(tmp_path / "backup", []) as backup, pytest.raises(CannotRun, match="does not verify"):
        trial_restore.restore_and_verify(backup)


def test_with_no_scratch_server_the_backup_is_kept_but_is_not_good(folder, settings, tmp_path):
    settings.SCRATCH_DATABASE_URL = f"host={tmp_path} password=walrus"
    with pytest.raises(CannotRun, match="CASEKEEP_SCRATCH_DATABASE_URL"):
        schedule.back_up()
    assert [each.suffixes for each in folder.iterdir()] == [[".unverified", ".age"]]
    assert BackupState.current().good_at is None
    assert "walrus" not in BackupState.current().error


def test_rotation_deletes_only_its_own_files_and_in_time(world, folder, faults):
    world.run("backups")
    (first,) = folder.iterdir()
    others = {folder / name for name in ("monday", f"{first.name}.copy", "casekeep-00000000-20200101T000000Z.age")}
    for each in others:
        each.touch()
    world.wait(hours=23)
    assert schedule.back_up() == 0
    world.wait(hours=48)
    world.run("backups")
    assert first.exists()

    world.wait(minutes=55)
    # As after a restore, which puts this row back in time.
    BackupState.objects.all().delete()
    assert schedule.rotate() == 1
    assert not first.exists()
    assert len(set(folder.iterdir()) - others) == 1
    assert all(each.exists() for each in others)


def test_the_last_good_backup_outlives_its_days_and_staff_are_told(world, folder, faults, client, administrator):
    world.run("backups")
    (good,) = folder.iterdir()
    faults.append(CannotRun("The walrus ate it."))
    # To the start of a day, so that both tries fall in it.
    world.wait(days=5, hours=-BackupState.current().good_at.hour)
    for _ in range(2):
        with pytest.raises(CannotRun):
            schedule.back_up()
        assert schedule.back_up() == 0
        world.wait(minutes=5)
    assert schedule.rotate() == 0
    assert sorted(each.suffixes for each in folder.iterdir()) == [[".age"], [".unverified", ".age"]]
    assert gauges()[1:] == [1, 1]
    page = client.get("/status/").text
    assert "The walrus ate it." in page and "outlived the date on erasure certificates" in page
    client.force_login(person("colleague", "reviewer"))
    assert "walrus" not in client.get("/status/").text

    faults.clear()
    world.wait(minutes=5)
    world.run("backups")
    assert not good.exists()
    assert gauges()[1:] == [0, 0]
    assert BackupState.current().error == ""


def test_a_second_worker_leaves_a_backup_alone_and_clears_up_after_a_killed_one(world, folder, faults):
    drafts = folder / f".casekeep-{checking.installation_id()}.partial"
    drafts.mkdir(parents=True)
    (drafts / "half").touch()
    with database.advisory_lock(schedule.LOCK):
        assert schedule.back_up() == 0
        assert (drafts / "half").exists()
    # This waits until the server has noticed that the holder is gone.
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s), pg_advisory_unlock(%s)", [schedule.LOCK] * 2)
    assert schedule.back_up() == 1
    assert [each.suffixes for each in folder.iterdir()] == [[".age"]]
    assert all(step.pool for step in jobs.registered()["backups"].steps)


@pytest.mark.parametrize(
    ("folder_name", "recipients", "days", "hours", "message"),
    [
        ("/backups", [], 30, "", "always encrypted.*CASEKEEP_BACKUP_RECIPIENTS"),
        ("backups", [OPERATOR.public], 30, "", "CASEKEEP_BACKUP_FOLDER must be a full path"),
        ("/backups", [OPERATOR.public], None, "", "Set CASEKEEP_BACKUP_DAYS"),
        ("/backups", [OPERATOR.public], 1, "", "CASEKEEP_BACKUP_HOURS .* 1 to 23"),
        ("/backups", [OPERATOR.public], 30, "daily", "CASEKEEP_BACKUP_HOURS"),
    ],
    ids=["no recipient", "relative", "no days", "too rare", "not a number"],
)
def test_a_schedule_that_cannot_be_kept_is_refused(folder_name, recipients, days, hours, message):
    environment = {"CASEKEEP_BACKUP_FOLDER": folder_name, "CASEKEEP_BACKUP_HOURS": hours}
    with pytest.raises(ImproperlyConfigured, match=message):
        parse_schedule(environment, recipients=recipients, days=days)
