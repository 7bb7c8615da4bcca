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

from casekeep.operations.backup import tables
from cases.models import Freeze
from core import keyring, secrets
from core.actions import rotation
from core.actions.tokens import authenticate
from core.db import clock
from core.models import Actor, Event, Webhook
from reconciliation.models import Connection
from retention.models import Record
from tests.casekeep.dashboard.inbox.test_inbox import inbox
from tests.casekeep.dashboard.metrics.test_totals import agreed, query
from tests.compatibility import making
from tests.support import callbacks
from tests.support.world import Caller

STORED = Path(__file__).with_name("stored")
SETS = sorted(STORED.iterdir())
# A restore ends sign-ins, and the erasure that it replays deletes hashes.
MAY_SHRINK = {"django_session", "retention_lookup", "retention_sweep", "core_idempotencykey"}
# A cache of figures, which totals have replaced.
DROPPED = {"metrics_snapshot"}
# Indexes of content and of work, which a migration may make again or drop.
DERIVED = {
    "cases_attempt": {"slot", "identity"},
    "cases_proposal": {"review_at"},
    "cases_refusal": {"key"},
    "retention_folder": {"subjects", "other_subjects"},
    "retention_record": {"search", "subjects"},
    "retention_subject": {"restricted_at"},
}
# Casekeep's own sentences, and what goes by the clock.
MAY_DIFFER = {"message", "remedy", "cleared_by", "next_step", "retry_after", "as_of"}


class Stored:
    def __init__(self, folder, world, settings):
        self.folder, self.world, self.settings = folder, world, settings
        self.expected = json.loads(self.read("expected.json.gz"))
        # Back to when it was made, so that nothing in it has expired.
        world.wait(seconds=(datetime.fromisoformat(self.expected["made_at"]) - clock.now()).total_seconds() + 5)

    def read(self, name):
        return gzip.decompress((self.folder / name).read_bytes()).decode()

    def load(self):
        # Less the lines that are for psql, and the session's settings, which differ between versions of PostgreSQL.
        dump = re.sub(r"(?m)^(\\\w+ |SET \w+ = |SELECT pg_catalog.set_config).*$", "", self.read("database.sql.gz"))
        connection.cursor().execute(f"DROP SCHEMA public CASCADE; CREATE SCHEMA public; {dump}")
        self.take_up_its_key()

    def migrate(self):
        run("migrate")
        self.take_up_its_tokens()

    def take_up_its_key(self):
        self.settings.SECRET_KEY = making.KEY

    def take_up_its_tokens(self):
        for name, token in self.expected["tokens"].items():
            setattr(self.world, name, Caller(authenticate(token), token))


@pytest.fixture(params=SETS, ids=lambda folder: folder.name)
def stored(request, world, settings, tmp_path):
    settings.ERASURE_LEDGER, settings.RESTORED_KEYS = tmp_path / "ledger", tmp_path / "keys"
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
    return Stored(request.param, world, settings)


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
    assert agreed(query(world.add_person(roles=["manager"])))
    assert "pat@example.com" not in everything and "Under a hold." in everything
    assert [each["id"] for each in world.agent.get("/cases?reference=T-1")["results"]] == [stored.expected["case"]]
    reads = [world.reviewer.get(f"/cases/{id}") for id in stored.expected["cases"]]
    summarised = [read for read in reads if (read["checkpoint"] or {}).get("summary")]
    assert summarised and all(read["summary"]["text"] == read["checkpoint"]["summary"] for read in summarised)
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


def test_the_database_migrates_with_every_row_as_it_was(stored, upgrades, world, url):
    stored.load()
    columns = {
        table: [x for x in names if x not in DERIVED.get(table, ())] for table, names in tables.columns().items()
    }
    before = rows(columns)
    assert {table: len(found) for table, found in before.items() if found} == stored.expected["rows"]
    stored.migrate()
    upgrades.keep(stored)
    columns = {table: names for table, names in columns.items() if table not in DROPPED}
    after = rows(columns)
    assert not [table for table in columns if not before[table] <= after[table]]

    assert bodies() == stored.expected["records"]
    for id, then in stored.expected["cases"].items():
        now = world.reviewer.get(f"/cases/{id}")
        assert [name for name in then if name not in MAY_DIFFER and not holds(now[name], then[name])] == []
    check_it_all_works(stored, url, erased=[making.PATS])

    world.policy(caps=[{"per": "subject", "window": "P1D", "count": 1, "then": "block"}])
    assert "over_cap" in stopped_by(world, "Unknown")
    assert stopped_by(world, "untouched") == set()


def test_the_backup_restores_under_another_key_and_the_ledger_is_replayed(stored, world, settings, url):
    settings.KEYRING_SECONDS = 0
    rotation.put_in_use(settings.SECRET_KEY, retiring=[])
    run("restore", stored.folder / "backup.zip", "--ledger", stored.folder / "ledger.jsonl")
    # The database alone must now have the backup's key.
    settings.RESTORED_KEYS.unlink()
    assert keyring.secrets() == [settings.SECRET_KEY, making.KEY]

    expected, found = stored.expected, rows(tables.columns())
    assert {
        table for table, count in expected["rows"].items() if len(found.get(table, ())) < count
    } <= MAY_SHRINK | DROPPED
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
    assert agreed(query(world.manager))
    assert "effect_unknown" in stopped_by(world, "unknown")


@pytest.mark.parametrize("stored", [STORED / "3"], indirect=True, ids=["3"])
def test_work_that_waited_unseen_is_in_the_inbox_after_the_upgrade(stored, upgrades, world):
    upgrades.open(stored)
    world.run("inbox")
    assert [(x.about, x.status) for x in inbox(world.reviewer)["approvals"]] == [("approver left", "Approval revoked")]
