import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.urls import reverse

from retention.actions.classes import import_schedule
from retention.models import RetentionClass
from retention.schedule.reading import read_schedule
from tests.support.pages import form_values

HEADER = "Code,Name,Period,Trigger,Action\n"
TURKISH = (HEADER + "A,Müşteri şikâyet kayıtları,7 years,created,erase").encode("cp1254")  # noqa: RUF001


@pytest.fixture
def run(db, tmp_path):
    def command(text, *options):
        (tmp_path / "s.csv").write_text(text)
        call_command("import_schedule", tmp_path / "s.csv", *options, stdout=(out := io.StringIO()))
        return out.getvalue()

    return command


@pytest.fixture
def old_record(world, run):
    run(HEADER + "A,Notes,7 years,created,erase")
    record = world.open().record(retention_class="A")
    world.wait(days=3)
    return record


def test_a_dry_run_prints_each_class_and_saves_nothing(run):
    printed = json.loads(run(HEADER + "A,Invoices,7 years,created,erase\nB,Odd,4-7,event,erase", "--dry-run", "--json"))
    assert printed["classes"] == [
        {"code": "A", "name": "Invoices", "period": "P7Y", "trigger": "created", "action": "erase"},
        {"code": "B", "name": "Odd", "period": None, "trigger": "event", "action": "review"},
    ]
    assert [problem["row"] for problem in printed["problems"]] == [3]
    assert not RetentionClass.objects.filter(code__in="AB").exists()


def test_the_command_says_which_encoding_it_used_and_takes_another(db, tmp_path):
    def name_and_notes(*options):
        out, err = io.StringIO(), io.StringIO()
        call_command("import_schedule", tmp_path / "s.csv", "--json", "--dry-run", *options, stdout=out, stderr=err)
        return json.loads(out.getvalue())["classes"][0]["name"], err.getvalue()

    (tmp_path / "s.csv").write_bytes(TURKISH)
    name, notes = name_and_notes()
    assert name == "Müşteri şikâyet kayıtları"  # noqa: RUF001
    assert "read as Windows-1254" in notes
    assert name_and_notes("--encoding", "latin-1")[0] == "Müþteri þikâyet kayýtlarý"
    with pytest.raises(CommandError, match="'turkish' is not an encoding"):
        name_and_notes("--encoding", "turkish")
    (tmp_path / "s.csv").write_text("Name,Period\nNotes,7 years")
    assert "read as" not in name_and_notes()[1]


def test_the_page_says_which_encoding_it_used_and_takes_another(world, client):
    def preview(encoding):
        file = SimpleUploadedFile("s.csv", TURKISH)
        return client.post(reverse("import-schedule"), {"file": file, "encoding": encoding}).text

    client.force_login(world.privacy.actor)
    assert "read as Windows-1254" in preview("")
    assert "Müþteri" in preview("latin-1")
    assert "is not an encoding" in preview("turkish")


def test_unknown_columns_fail_with_the_remedy(run):
    with pytest.raises(CommandError, match=r"“Foo”, “Bar”.*--column"):
        run("Foo,Bar\n1,2")


def test_importing_again_changes_nothing_and_missing_columns_keep_their_values(run):
    text = "Code,Name,Period,Trigger,Action,Legal duty\nA,Invoices,7 years,event,erase,yes"
    assert "1 new" in run(text)
    assert "0 new, 0 changed, 1 unchanged" in run(text)
    assert "1 changed" in run("Code,Years\nA,8")
    saved = RetentionClass.objects.values_list("name", "period", "trigger", "action", "legal_duty").get(code="A")
    assert saved == ("Invoices", "P8Y", "event", "erase", True)


def test_an_import_destroys_nothing_unless_told_how_many(world, run, old_record):
    shorter = HEADER + "B,New,1 year,created,erase\nA,Notes,1 day,created,erase"
    with pytest.raises(CommandError, match=r"destroy 1 record at once.*--destroy 1"):
        run(shorter)
    assert not RetentionClass.objects.filter(code="B").exists()
    world.run("propagation", "expiry")
    world.agent.get(f"/records/{old_record['id']}")
    run(shorter, "--destroy=1")
    world.run("propagation", "expiry")
    world.agent.get(f"/records/{old_record['id']}", 410)


def test_the_page_destroys_nothing_until_that_is_confirmed(world, client, old_record):
    def send(**fields):
        file = SimpleUploadedFile("s.csv", (HEADER + "A,Notes,1 day,created,erase").encode())
        return client.post(reverse("import-schedule"), {"file": file, **fields})

    client.force_login(world.privacy.actor)
    shown = form_values(send())
    confirm = {"digest": shown["digest"], "form_token": shown["form_token"], "import": "yes"}
    assert "would destroy 1 record" in send(**confirm).text
    assert send(**confirm | {"digest": "another file", "destroy": 1}).status_code == 200
    assert RetentionClass.objects.get(code="A").period == "P7Y"
    assert send(**confirm, destroy=1).status_code == 302
    assert RetentionClass.objects.get(code="A").period == "P1D"


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_an_export_imports_back_unchanged(world, client, kind):
    awkward = [
        {"code": "=A1", "name": "=cmd|x", "period": None, "action": "erase", "purposes": ["a, b", "-c"]},
        {"code": "007", "name": "Two\nlines", "period": "P7Y", "action": "keep", "legal_duty": True},
        {"code": "z", "name": "'@x", "period": "PT0S", "action": "erase", "trigger": "created"},
    ]
    for fields in awkward:
        world.privacy.post("/retention-classes", 201, **{"trigger": "superseded", "reason": "+one\n\ntwo"} | fields)
    client.force_login(world.privacy.actor)
    data = client.get(reverse("export-schedule"), {"format": kind}).content
    plan = import_schedule(schedule=read_schedule(data), by=None)
    assert plan.counts == {"new": 0, "changed": 0, "unchanged": RetentionClass.objects.count()}
    assert plan.schedule.problems == []


@pytest.mark.parametrize("route", ["import-schedule", "export-schedule"])
def test_only_privacy_staff_reach_the_schedule(world, client, route):
    client.force_login(world.reviewer.actor)
    assert client.get(reverse(route)).status_code == 403


def test_the_general_records_schedules_import_once(db, corpus):
    schedule = read_schedule((corpus / "nara-general-records-schedules.csv").read_bytes())
    assert import_schedule(schedule=schedule, by=None).counts["new"] == 306
    assert import_schedule(schedule=schedule, by=None).counts["unchanged"] == 306
