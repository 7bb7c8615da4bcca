"""Every release's stored data opens whole. Each test works in one transaction, schema changes included."""

import gzip
import json
import re
import threading
from datetime import datetime
from io import StringIO
from pathlib import Path

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.utils import decrypt
from django.core.management import call_command
from django.db import connection, connections
from django.test import Client

from casekeep.backup import tables
from cases.models import Freeze
from core import clock, keyring, secrets
from core.actions import rotation
from core.actions.tokens import authenticate
from core.models import Actor, Event, Webhook
from reconciliation.models import Connection
from retention.models import Record
from tests.compatibility import making
from tests.support import callbacks
from tests.support.world import Caller

SETS = sorted(Path(__file__).with_name("stored").iterdir())
# A restore ends sign-ins, and the erasure that it replays deletes hashes.
MAY_SHRINK = {"django_session", "retention_lookup", "retention_sweep", "core_idempotencykey"}
# Casekeep's own sentences, and what goes by the clock.
MAY_DIFFER = {"message", "remedy", "cleared_by", "next_step", "retry_after", "as_of"}


class Stored:
    def __init__(self, folder, world):
        self.folder, self.world = folder, world
        self.expected = json.loads(self.read("expected.json.gz"))
        # Back to when it was made, so that nothing in it has expired.
        world.wait(seconds=(datetime.fromisoformat(self.expected["made_at"]) - clock.now()).total_seconds() + 5)

    def read(self, name):
        return gzip.decompress((self.folder / name).read_bytes()).decode()

    def take_up_its_tokens(self):
        for name, token in self.expected["tokens"].items():
            setattr(self.world, name, Caller(authenticate(token), token))


@pytest.fixture(params=SETS, ids=lambda folder: folder.name)
def stored(request, world, settings, tmp_path):
    settings.ERASURE_LEDGER, settings.RESTORED_KEYS = tmp_path / "ledger", tmp_path / "keys"
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
    return Stored(request.param, world)


@pytest.fixture
def url(stub):
    """The API over HTTP, on this test's own connection."""
    shared, turn = connections["default"], threading.Lock()

    def answer(heard):
        connections["default"] = shared
        with turn:
            headers = {"Authorization": heard.headers["Authorization"]}
            reply = Client().generic(heard.method, heard.path, json.dumps(heard.body), headers=headers)
        return reply.status_code, reply.content

    shared.inc_thread_sharing()
    yield stub(answer).url
    shared.dec_thread_sharing()


def run(*arguments):
    call_command(*arguments, stdout=(said := StringIO()))
    return said.getvalue()


def rows(columns):
    with connection.cursor() as cursor:
        listed = {table: ", ".join(f'"{name}"' for name in names) for table, names in columns.items()}
        return {
            table: {row for (row,) in cursor.execute(f"SELECT ROW({names})::text FROM {table}").fetchall()}
            for table, names in listed.items()
        }


def holds(now, then):
    """Later releases may add fields."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items() if name not in MAY_DIFFER)
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


def bodies():
    kept = Record.objects.filter(destroyed_at=None).values_list("pk", "body")
    return {str(id): bytes(body).decode() for id, body in kept}


def stopped_by(world, subject):
    case = world.open()
    proposal = case.propose(subject=subject)
    return case.dispatch(proposal, 409).blockers - {"approval_pending"}


def check_it_all_works(stored, url, *, erased):
    world, everything = stored.world, run("dump_text")
    assert "chains verify" in run("verify")
    assert [words for words in (making.PATS, making.SAMS) if words not in everything] == erased
    assert "pat@example.com" not in everything and "Under a hold." in everything
    assert [each["id"] for each in world.agent.get("/cases?reference=T-1")["results"]] == [stored.expected["case"]]
    for subject, blocker in (("unknown", "effect_unknown"), ("refused", "refused")):
        assert blocker in stopped_by(world, subject)
    repeat = world.open()
    assert repeat.dispatch(repeat.approved(subject="done"), 409).blockers == {"effect_done"}
    assert secrets.decrypt(Connection.objects.get().sealed)["token"] == making.CREDENTIAL
    assert secrets.decrypt(Webhook.objects.get().sealed)["url"] == "https://chat.example.com/hook"
    assert callbacks.deliver(callbacks.event(correlation_id="r"), to="shop", secret=making.SIGNING).code == 200
    assert decrypt(Authenticator.objects.get().data["secret"]) == making.APP_KEY
    assert Actor.objects.get(name="careful").check_password(making.PASSWORD)
    if stored.expected["has_thread"]:
        assert making.converse(url, world.agent.token, "Yes.") == ["The lamp broke. " * 40, "Yes."]


def test_the_database_migrates_with_every_row_as_it_was(stored, world, settings, url):
    # Less the lines that are for psql, and the session's settings, which differ between versions of PostgreSQL.
    dump = re.sub(r"(?m)^(\\\w+ |SET \w+ = |SELECT pg_catalog.set_config).*$", "", stored.read("database.sql.gz"))
    connection.cursor().execute(f"DROP SCHEMA public CASCADE; CREATE SCHEMA public; {dump}")
    columns = tables.columns()
    before = rows(columns)
    assert {table: len(found) for table, found in before.items() if found} == stored.expected["rows"]
    run("migrate")
    after = rows(columns)
    assert not [table for table in columns if not before[table] <= after[table]]

    settings.SECRET_KEY = making.KEY
    stored.take_up_its_tokens()
    assert bodies() == stored.expected["records"]
    for id, then in stored.expected["cases"].items():
        now = world.reviewer.get(f"/cases/{id}")
        assert [name for name in then if name not in MAY_DIFFER and not holds(now[name], then[name])] == []
    check_it_all_works(stored, url, erased=[making.PATS])


def test_the_backup_restores_under_another_key_and_the_ledger_is_replayed(stored, world, settings, url):
    settings.KEYRING_SECONDS = 0
    rotation.put_in_use(settings.SECRET_KEY, retiring=[])
    run("restore", stored.folder / "backup.zip", "--ledger", stored.folder / "ledger.jsonl")
    # The database alone must now have the backup's key.
    settings.RESTORED_KEYS.unlink()
    assert keyring.secrets() == [settings.SECRET_KEY, making.KEY]

    expected, found = stored.expected, rows(tables.columns())
    assert {table for table, count in expected["rows"].items() if len(found[table]) < count} <= MAY_SHRINK
    gone = {id for id, _ in expected["records"].items() - bodies().items()}
    assert gone == set(expected["erased_later"]) != set()
    stored.take_up_its_tokens()
    world.admin.post(f"/freezes/{Freeze.objects.get().pk}/lift", reason="Reviewed.")
    check_it_all_works(stored, url, erased=[making.PATS, making.SAMS])


def test_the_case_file_imports(stored, world, tmp_path):
    text = stored.read("case.json.gz")
    (tmp_path / "case.json").write_text(text)
    run("import_case", tmp_path / "case.json")
    file = json.loads(text)
    assert bodies().items() >= {(record["id"], record["body"]) for record in file["records"]}
    assert making.AWKWARD in bodies().values()
    assert Event.objects.filter(stream=file["case"]["id"]).count() > len(file["events"])
    assert "chains verify" in run("verify")
    assert "effect_unknown" in stopped_by(world, "unknown")
