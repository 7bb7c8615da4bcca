"""Out of one site and into another. The first is rolled back before the second, which has another key, begins."""

import json
from contextlib import contextmanager
from decimal import Decimal
from io import StringIO
from pathlib import Path

import jsonschema
import pytest
from django.core.management import CommandError, call_command
from django.db import transaction

from casekeep.integrations.casefile import document
from casekeep.integrations.casefile.format import json_schema
from casekeep.integrations.casefile.importing import import_case
from cases.models import Attempt, Case, Handoff, Refusal
from core.errors import Problem
from core.models import Actor, Event
from core.rules import jsontext
from retention.models import Folder, Lookup, Pin, Record, Subject
from tests.support.instance import CHECKOUT
from tests.support.world import Work, World

PAT = "email:pat@example.com"
FIRST_VERSION = Path(__file__).with_name("version-1.json")


@pytest.fixture
def elsewhere(world, settings, tmp_path):
    @contextmanager
    def site():
        own = settings.SECRET_KEY
        settings.SECRET_KEY, settings.ERASURE_LEDGER = "the other site's secret", tmp_path / "there.jsonl"
        with transaction.atomic():
            yield World(world._shifts)
            transaction.set_rollback(True)
        settings.SECRET_KEY, settings.ERASURE_LEDGER = own, tmp_path / "here.jsonl"

    return site


def exported(case, by=None):
    return (by or case.worker).get(f"{case.path}/export").response.content


def arrived(world, data):
    work = Work(world, str(import_case(document.read(data)).case.pk), world.agent)
    call_command("verify", stdout=StringIO())
    return work


def busy_case(world):
    """With an unknown effect, a live approval, a refusal, a conflict, limits, a lease and an offer."""
    budget = {"amount": "100.00", "currency": "USD"}
    case = world.open("refund", "credit", "email", subjects=[PAT], reference="ticket-7", budget=budget)
    world.refuse(case.propose("email", action="email"))
    case.approved("credit", action="credit", amount="5.00")
    attempt = case.report(case.sent(), "no_response", correlation_id="req-1")
    world.verify(attempt, None)
    world.agent.post(f"/attempts/{attempt['id']}/observe", text="Pat has not written again.")
    for text in ("It arrived broken.", "It arrived whole."):
        sources = [{"uri": "crm://orders/1", "version": "3"}]
        case.checkpoint(findings=[{"key": "lamp", "text": text}], prohibited_actions=["delete"], sources=sources)
    world.reviewer.post(f"/records/{case.record('A nite.')['id']}/correct", content="A note.", reason="A slip.")
    world.add_person().post("/handoffs", cases=[case.id], to="reviewer")
    return case


def resealed(data, change):
    file = jsontext.loads(data)
    change(file)
    return jsontext.dumps({**file, "digest": document.digest_of(file)}).encode()


def refusal_of(data):
    tables = (Case, Folder, Record, Event, Actor, Subject)
    before = [table.objects.count() for table in tables]
    with pytest.raises(Problem) as refused:
        import_case(document.read(data))
    assert [table.objects.count() for table in tables] == before
    return refused.value


def test_what_happened_arrives_and_what_was_allowed_does_not(world, elsewhere):
    with elsewhere() as there:
        case = busy_case(there)
        data, before, events = exported(case), case.read(), case.events()
        hashes = [*Lookup.objects.values_list("key"), *Subject.objects.values_list("key")]
        hashes += [*Attempt.objects.values_list("slot", "identity"), *Refusal.objects.values_list("key")]
        assert not [each for row in [*hashes, (case.lease, there.agent.token)] for each in row if each.encode() in data]
    world.policy(actions={"credit": {"approvals": 0}})
    work = arrived(world, data)
    after = work.read()
    for field in ("id", "objective", "budget", "prohibited_actions", "subjects", "sources"):
        assert after[field] == before[field]
    assert after["number"] != before["number"]
    assert (after["lease_holder"], after["policy_version"]) == (None, 1)
    assert work.events() == [*events, "case.imported"]
    assert work.outcome()["attempt"]["status"] == "unknown"
    assert [each["status"] for each in work.outcome("credit")["proposal"]["approvals"]] == ["ended"]
    assert work.outcome("credit")["proposal"]["status"] != "approved"
    assert {"effect_unknown", "refused", "conflict_open"} <= after.blockers
    assert (Handoff.objects.get().status, Pin.objects.count()) == ("withdrawn", 1)
    for query in ("reference=ticket-7", "q=lamp"):
        assert [found["id"] for found in world.agent.get(f"/cases?{query}")["results"]] == [work.id]
    stand_ins = Actor.objects.filter(name__contains="(imported ")
    assert [(each.is_active, each.roles, each.has_usable_password()) for each in stand_ins] == [(False, [], False)] * 3

    other = world.open("refund", "email")
    assert "effect_unknown" in other.dispatch(other.approved(amount="1.00"), 409).blockers
    assert "refused" in other.dispatch(other.propose("email", action="email"), 409).blockers
    assert refusal_of(data).code == "already_here"
    world.request("erasure", PAT)
    assert work.read(world.reviewer)["objective"] is None


def test_a_success_still_blocks_its_repeat_and_a_case_can_move_twice(world, elsewhere):
    with elsewhere() as there:
        case = there.open("refund", "credit")
        there.verify(case.sent("accepted"), True)
        case.sent(None, "credit", action="credit")
        data = exported(case)
    with elsewhere() as there:
        data = exported(arrived(there, data))
    assert arrived(world, data).outcome("credit")["attempt"]["sender"].count("imported") == 1
    other = world.open()
    assert "effect_done" in other.dispatch(other.approved(), 409).blockers


@pytest.mark.parametrize("brokered", [False, True])
def test_a_send_in_flight_or_queued_arrives_unknown_and_stays_so(world, elsewhere, brokered):
    with elsewhere() as there:
        case = there.open()
        case.sent()
        Attempt.objects.update(brokered=brokered)
        data = exported(case)
    work = arrived(world, data)
    world.wait(hours=1)
    world.run("reconciliation")
    assert work.outcome()["attempt"]["status"] == "unknown"


def test_a_clash_with_a_local_unsettled_write_keeps_both(world, elsewhere):
    with elsewhere() as there:
        case = there.open()
        case.sent("no_response")
        data = exported(case)
    local, third = world.open(), world.open()
    attempt = local.sent("no_response")
    theirs = arrived(world, data).outcome()["attempt"]
    assert (theirs["status"], theirs["possible_duplicate"]) == ("disputed", True)
    assert local.outcome()["attempt"]["status"] == "unknown"
    world.verify(attempt, True)
    assert "effect_disputed" in third.dispatch(third.approved(amount="1.00"), 409).blockers


def test_content_survives_exactly_and_only_if_the_exporter_may_read_it(world, elsewhere):
    with elsewhere() as there:
        case = there.open()
        raw = '{"kind": "note", "lifetime": "workflow", "content": ["a\\u0000é", 0.12345678901234567890123, 1e400]}'
        odd = there.agent.call("POST", f"{case.path}/records", raw=raw).expect(201)
        hidden = case.record("canary", purposes=["fraud"])
        named = case.record("Ask lee@example.com.", subjects=["email:lee@example.com"])
        unnamed = case.record("A neighbour saw it.", subjects=["customer:9"])
        data = exported(case, there.add_person(purposes=["support"]))
    assert b"canary" not in data
    work = arrived(world, data)
    content = jsontext.loads(world.agent.get(f"/records/{odd['id']}").response.content)["content"]
    assert content == ["a\0é", Decimal("0.12345678901234567890123"), Decimal("1e400")]
    world.agent.get(f"/records/{named['id']}")
    world.request("erasure", "email:lee@example.com")
    for record in (hidden, unnamed, named):
        world.agent.get(f"/records/{record['id']}", 410)
    assert work.read()["objective"]


def test_a_subject_erased_here_is_not_brought_back_but_the_skeleton_comes(world, elsewhere):
    with elsewhere() as there:
        case = busy_case(there)
        whole = exported(case)
        there.request("erasure", PAT)
        there.run("propagation")
        skeleton = exported(case)
    world.request("erasure", PAT)
    world.run("propagation")
    assert refusal_of(whole).code == "erased"
    assert b"pat@" not in skeleton
    work = arrived(world, skeleton)
    assert work.outcome()["attempt"]["status"] == "unknown"
    work.record("More about Pat.", 410)


def test_a_redaction_that_only_the_ledger_remembers_is_not_undone(world, settings, tmp_path):
    settings.ERASURE_LEDGER = tmp_path / "ledger.jsonl"
    with transaction.atomic():
        case = world.open()
        record, data = case.record(), exported(case)
        world.privacy.post(f"/records/{record['id']}/redact", reason="It was private.")
        transaction.set_rollback(True)
    assert record["id"] in refusal_of(data).detail


def test_an_altered_file_is_refused_even_with_a_new_digest(world):
    data = FIRST_VERSION.read_bytes()
    for old, new in [(b"broken lamp", b"broken lump"), (b'"verdict": "reconcile"', b'"verdict": "continue"')]:
        assert "digest" in refusal_of(data.replace(old, new, 1)).detail
    changes = {
        "status of the attempt": lambda file: file["attempts"][0].update(status="failed"),
        "amount of the attempt": lambda file: file["attempts"][0].update(amount="4.00"),
        "origin of the attempt": lambda file: file["attempts"][0].update(imported=True),
        "amount or the action": lambda file: file["revisions"][0].update(amount="400.00"),
        "its attempts": lambda file: file.update(attempts=[], receipts=[], verifications=[], observations=[]),
        "its refusals": lambda file: file.update(refusals=[]),
        "breaks at event 2": lambda file: file["events"][1].update(at="2020-01-01T00:00:00Z"),
        "committed to": lambda file: file["records"][0].update(body='{"objective":"Pay me."}'),
        "is missing": lambda file: file["case"].update(ending=world.open().record()["id"]),
        "recovery record": lambda file: file["recovery"]["outcomes"][0]["attempt"].update(status="failed"),
        "Upgrade Casekeep": lambda file: file.update(version=2),
        "case.workflow": lambda file: file["case"].update(workflow="a\0"),
        "rows clash": lambda file: file["receipts"].append(file["receipts"][0]),
    }
    for words, change in changes.items():
        assert words in refusal_of(resealed(data, change)).detail


def test_the_commands_say_plainly_what_is_wrong(world, tmp_path, monkeypatch):
    for data in (b"", b"[]", b"{}", b"\xff\x00", b"[" * 100_000, FIRST_VERSION.read_bytes()[:-50]):
        assert refusal_of(data).code == "malformed"
    monkeypatch.setattr(document, "MAX_BYTES", 100)
    for arguments, words in [
        (["import_case", FIRST_VERSION], "This file is over"),
        (["import_case", tmp_path / "none"], "cannot be read"),
        (["export_case", "nonsense"], "no such case"),
        (["export_case", world.open().id, "--as", world.admin.actor.name], "not entitled"),
    ]:
        with pytest.raises(CommandError, match=words):
            call_command(*arguments)


def test_a_file_of_the_first_version_opens_however_it_is_spaced(world):
    """The sample is never made again: it stands for the files that people have kept."""
    respelt = json.dumps(json.loads(FIRST_VERSION.read_bytes()), sort_keys=True).encode("utf-16")
    assert arrived(world, respelt).outcome()["attempt"]["status"] == "unknown"


def test_the_published_schema_is_current_and_fits_an_export(world, client):
    published = json.loads((CHECKOUT / "docs/case-file.schema.json").read_text())
    assert published == json_schema(), "Save /api/v1/schema/case-file as docs/case-file.schema.json."
    assert json.loads(client.get("/api/v1/schema/case-file").content) == published
    jsonschema.validate(json.loads(exported(busy_case(world))), published)
    assert "/api/v1/cases/{case_id}/export" in json.loads(client.get("/api/v1/schema").content)["paths"]
