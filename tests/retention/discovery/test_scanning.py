"""The job and its index."""

import json
from concurrent.futures import ThreadPoolExecutor
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from retention.actions import scanning
from retention.models import Mention, PendingScan, Record
from retention.queries import discovery

PAT = "email:pat@example.com"
EVERY_KIND = "pat@example.com, +1 415 555 2671, DE89 3704 0044 0532 0130 00 and 4111-1111-1111-1111"


def listed(world, query=""):
    world.run("discovery")
    return sorted((each["record"], each["kind"]) for each in world.privacy.get(f"/discoveries?{query}")["results"])


def mentioning(*identifiers):
    return {str(id) for id in discovery.mentioning(identifiers).values_list("pk", flat=True)}


def test_what_a_record_is_not_tagged_with_is_listed_once_for_each_identifier(world):
    case = world.open()
    note = case.record([EVERY_KIND, EVERY_KIND.upper()])["id"]
    call_command("run_job", "discovery", stdout=StringIO())
    results = world.privacy.get("/discoveries")["results"]
    assert sorted((each["record"], each["case"], each["kind"]) for each in results) == [
        (note, case.id, kind) for kind in ("card", "email", "iban", "phone")
    ]
    assert listed(world, "kind=iban&workflow=refunds&agent=agent") == [(note, "iban")]
    assert listed(world, "workflow=other") == listed(world, "agent=other") == []
    world.add_person(roles=["privacy"], workflows=["refunds"]).get("/discoveries", 403)


def test_a_tag_in_any_spelling_counts_even_if_it_comes_later(world):
    case = world.open(subjects=["tel:+1 (415) 555-2671", "account:DE89 3704 0044 0532 0130 00"])
    note = case.record(EVERY_KIND, subjects=["card:4111111111111111"])["id"]
    assert listed(world) == [(note, "email")]
    world.agent.post(f"{case.path}/subjects", subjects=["mailto:PAT@example.com"])
    assert listed(world) == []


def test_a_new_version_is_scanned_and_a_requests_own_papers_are_not(world):
    old = world.open().record("No address yet.")["id"]
    world.privacy.post("/privacy-requests", kind="access", subject=PAT, note="Or sam@example.com")
    assert listed(world) == []
    new = world.reviewer.post(f"/records/{old}/correct", content="It is pat@example.com.", reason="Found it.")["id"]
    assert listed(world) == [(new, "email")]
    assert Mention.objects.count() == 1


def test_an_imported_transcript_is_scanned(world, tmp_path):
    said = [
        {"role": "user", "content": "Refund to DE89 3704 0044 0532 0130 00."},
        {"role": "assistant", "content": "OK"},
    ]
    (file := tmp_path / "runs.jsonl").write_text(json.dumps({"messages": said}))
    call_command("import_transcripts", str(file), "--workflow", "support", stdout=StringIO(), stderr=StringIO())
    assert {kind for _, kind in listed(world, "workflow=support")} == {"iban"}


@pytest.mark.parametrize("region", ["", "US", "GB"])
def test_a_person_is_looked_up_in_any_spelling(world, settings, region):
    settings.PHONE_REGION = region
    case = world.open()
    spellings = ["+1 415 555 2671", "(415) 555-2671", "4155552671", "Or +1 415 555 2672"]
    *theirs, _ = (case.record(text)["id"] for text in spellings)
    every = case.record(EVERY_KIND)["id"]
    world.run("discovery")
    assert mentioning("tel:+1-415-555-2671") == {*theirs, every}
    for identifier in ("PAT@example.com", "account:de89370400440532013000", "card:4111 1111 1111 1111"):
        assert mentioning(identifier) == {every}
    assert mentioning("customer:7") == set()


def test_a_write_does_nothing_for_discovery(world):
    case = world.open()
    case.record()

    def statements(content):
        sent = []
        with connection.execute_wrapper(lambda run, sql, *rest: sent.append(str(sql)) or run(sql, *rest)):
            case.record(content)
        return sent

    with_identifiers = statements(EVERY_KIND)
    assert len(with_identifiers) == len(statements("Nothing."))
    assert any('INSERT INTO "retention_record"' in sql for sql in with_identifiers)
    assert not any("retention_mention" in sql for sql in with_identifiers)


def test_a_scan_rewrites_no_record_and_empties_its_queue(world):
    def row_versions():
        with connection.cursor() as cursor:
            cursor.execute("SELECT id, ctid::text FROM retention_record")
            return dict(cursor.fetchall())

    case = world.open()
    case.record(EVERY_KIND)
    world.privacy.post(f"/records/{case.record(EVERY_KIND)['id']}/redact", reason="Not ours to keep.")
    world.run("propagation")
    before = row_versions()
    assert PendingScan.objects.count() == len(before)
    world.run("discovery")
    assert (row_versions(), PendingScan.objects.count(), Mention.objects.count()) == (before, 0, 4)


def test_a_batch_takes_as_many_statements_however_many_records_it_reads(world):
    case, counts = world.open(), []
    for size in (1, 10):
        for number in range(size):
            case.record(f"pat{number}@example.com")
        with CaptureQueriesContext(connection) as queries:
            scanning.scan_batch()
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert scanning.scan_batch() == 0


@pytest.mark.django_db(transaction=True)
def test_a_record_that_commits_after_a_later_one_was_scanned_is_not_skipped(world):
    first, second = world.open(), world.open(by=world.substitute)

    def write_and_scan():
        try:
            return second.record("sam@example.com")["id"], world.run("discovery")
        finally:
            connection.close()

    with transaction.atomic(), ThreadPoolExecutor(1) as other:
        late = first.record("pat@example.com")["id"]
        early, _ = other.submit(write_and_scan).result()
        assert Mention.objects.count() == 1
    assert listed(world) == sorted([(late, "email"), (early, "email")])


def test_the_index_holds_no_identifier_and_dies_with_the_content(world):
    case = world.open()
    case.record(EVERY_KIND, lifetime="working", lease=case.lease)
    world.open(subjects=["customer:7"]).record(EVERY_KIND)
    redacted = case.record(EVERY_KIND)["id"]
    assert len(listed(world)) == 12
    stored = str(list(Mention.objects.values()))
    assert not any(part in stored for part in ("example", "4155552671", "0532013000", "4111111111"))

    world.privacy.post(f"/records/{redacted}/redact", reason="Not ours to keep.")
    world.request("erasure", "customer:7")
    world.wait(days=2)
    assert listed(world) == []
    world.run("propagation", "expiry")
    assert not Mention.objects.exists()


def test_a_record_destroyed_while_it_is_read_gets_no_rows(world, monkeypatch):
    note, read = world.open().record(EVERY_KIND)["id"], scanning._mentions_in

    def read_then_destroy(ids):
        found = read(ids)
        world.privacy.post(f"/records/{note}/redact", reason="Not ours to keep.")
        world.run("propagation")
        return found

    monkeypatch.setattr(scanning, "_mentions_in", read_then_destroy)
    scanning.scan_batch()
    assert Record.objects.get(pk=note).body is None
    assert not Mention.objects.exists()
