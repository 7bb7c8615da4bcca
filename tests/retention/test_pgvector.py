"""A holder that Casekeep changes itself, against a real pgvector."""

import socket
from contextlib import ExitStack
from uuid import UUID

import psutil
import pytest

from core import outbox
from core.models import Message, Webhook
from retention import pgvector
from retention.rules.stores import PgvectorSettings, StoreError, Trouble, trouble_words
from tests.retention.test_erasure import PAT, status
from tests.support.counting import queries_for
from tests.support.pages import form_values
from tests.support.vectors import PASSWORD

SAM = "email:sam@example.com"


def embedded(world, store, text, subject=PAT, **fields):
    record = world.open(subjects=[subject]).record(text, **fields)
    store.embed(record["id"], text)
    return record["id"]


def problem(world):
    world.run("propagation")
    return world.privacy.get("/holders/vectors")["problem"]


def test_an_erasure_deletes_a_persons_embeddings_and_those_made_from_them(world, vector_store):
    note = embedded(world, vector_store, "Pat")
    vector_store.embed(note, "Pat, second chunk")
    vector_store.embed(world.open().record("Summary", kind="summary", parents=[note])["id"], "Summary")
    embedded(world, vector_store, "Sam", SAM)
    assert status(world, world.request("erasure", PAT)) == "done"
    assert vector_store.texts() == ["Sam"]
    holder = world.admin.get("/holders/vectors")
    assert (holder["waiting"], holder["problem"], holder["checking"]) == (0, None, False)
    assert holder["found_at"]


def test_a_correction_deletes_the_old_version_and_what_went_stale(world, vector_store):
    note = embedded(world, vector_store, "Leeds")
    vector_store.embed(world.open().record("Summary", kind="summary", parents=[note])["id"], "Summary")
    embedded(world, vector_store, "Other")
    world.privacy.post(f"/records/{note}/correct", content="York.", reason="Wrong.")
    assert (problem(world), vector_store.texts()) == (None, ["Other"])


def test_expiry_deletes_the_embedding(world, vector_store):
    rule = {"name": "Brief", "period": "PT1H", "trigger": "created", "action": "erase", "reason": "Brief."}
    world.privacy.post("/retention-classes", code="brief", **rule)
    embedded(world, vector_store, "Brief", retention_class="brief")
    embedded(world, vector_store, "Kept")
    world.wait(hours=2)
    world.run("expiry")
    assert (problem(world), vector_store.texts()) == (None, ["Kept"])


def test_a_restriction_deletes_and_a_later_erasure_trusts_the_table_that_it_emptied(world, vector_store):
    embedded(world, vector_store, "Pat")
    assert (status(world, world.request("restriction", PAT)), vector_store.texts()) == ("done", [])
    assert status(world, world.request("erasure", PAT)) == "done"


def test_a_restriction_column_is_set_and_cleared(world, vector_store):
    vector_store.set_up(restricted_column="hidden")
    embedded(world, vector_store, "Pat")
    embedded(world, vector_store, "Sam", SAM)
    restriction = world.request("restriction", PAT)
    assert status(world, restriction) == "done"
    assert vector_store.sql("SELECT text FROM embeddings WHERE hidden") == [("Pat",)]
    world.privacy.post(f"{restriction}/lift", reason="They agreed.")
    assert problem(world) is None
    assert (vector_store.sql("SELECT id FROM embeddings WHERE hidden"), vector_store.texts()) == ([], ["Pat", "Sam"])


def test_a_restriction_that_was_lifted_during_an_outage_deletes_nothing(world, vector_store):
    embedded(world, vector_store, "Pat")
    vector_store.set_up(password="wrong")
    restriction = world.request("restriction", PAT)
    assert status(world, restriction) == "partial"
    world.privacy.post(f"{restriction}/lift", reason="They agreed.")
    vector_store.set_up()
    assert (problem(world), vector_store.texts()) == (None, ["Pat"])
    assert world.privacy.get("/holders/vectors")["waiting"] == 0


@pytest.mark.parametrize(
    ("kind", "key", "written"),
    [
        ("text", None, lambda id: id.upper()),
        ("varchar", None, lambda id: UUID(id).hex),
        ("char(36)", None, str),
        ("uuid[]", None, lambda id: f"{{{UUID(int=1)},{id}}}"),
        ("text[]", None, lambda id: f"{{{id}}}"),
        ("varchar[]", None, lambda id: f"{{{id}}}"),
        ("json", "it's", lambda id: f'{{"it\'s": "{id}"}}'),
        ("jsonb", "from", lambda id: f'{{"from": ["other", "{id}"]}}'),
    ],
)
def test_identifiers_are_found_in_any_usual_column_under_any_name(world, vector_store, kind, key, written):
    table = '"Odd ""%s""; --"'
    vector_store.sql(f'CREATE TABLE {table} ("Source" {kind}, embedding halfvec(3))')
    vector_store.set_up(table='public.Odd "%s"; --', column="Source", key=key)
    pat, sam = (world.open(subjects=[subject]).record("Text")["id"] for subject in (PAT, SAM))
    for record in (pat, sam):
        vector_store.register(record)
        vector_store.sql(f"INSERT INTO {table} VALUES ($${written(record)}$$)")
    assert status(world, world.request("erasure", PAT)) == "done"
    [(left,)] = vector_store.sql(f'SELECT "Source"::text FROM {table}')
    assert sam[:8] in left.lower()


SWALLOW = """
    CREATE FUNCTION swallow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER soft BEFORE DELETE ON embeddings FOR EACH ROW EXECUTE FUNCTION swallow()
"""
REFER = "CREATE TABLE links (id int REFERENCES embeddings); INSERT INTO links SELECT id FROM embeddings"


@pytest.mark.parametrize(
    ("statement", "changes", "trouble"),
    [
        ("", {"password": "wrong"}, Trouble.NO_LOGIN),
        ("", {"database": "other"}, Trouble.NO_LOGIN),
        ("", {"table": "Embeddings"}, Trouble.NO_TABLE),
        ("", {"column": "hidden"}, Trouble.NO_COLUMN),
        ("", {"key": "record"}, Trouble.WRONG_KEY),
        ("", {"restricted_column": "text"}, Trouble.NO_FLAG),
        ("", {"column": "text"}, Trouble.NO_COPIES),
        ("CREATE TABLE twin (LIKE embeddings)", {"table": "twin"}, Trouble.NO_COPIES),
        ("CREATE TABLE plain AS SELECT record FROM embeddings", {"table": "plain"}, Trouble.NO_VECTORS),
        ("CREATE VIEW few AS SELECT * FROM embeddings", {"table": "few"}, Trouble.NO_TABLE),
        ("REVOKE DELETE ON embeddings FROM eraser", {}, Trouble.NOT_ALLOWED),
        ("ALTER TABLE embeddings ENABLE ROW LEVEL SECURITY", {}, Trouble.NOT_ALLOWED),
        (SWALLOW, {}, Trouble.NOT_CHANGED),
        (REFER, {}, Trouble.REFERENCED),
    ],
)
def test_a_store_that_is_wrong_or_unwilling_is_never_a_success(world, vector_store, statement, changes, trouble):
    embedded(world, vector_store, "Pat")
    assert problem(world) is None
    vector_store.sql(statement)
    vector_store.set_up(**changes)
    world.run("propagation")
    request = world.request("erasure", PAT)
    assert (status(world, request), problem(world)) == ("partial", trouble_words(trouble))
    assert (world.privacy.get(request)["holders"], vector_store.texts()) == (["vectors"], ["Pat"])


def test_mended_settings_finish_the_request(world, vector_store):
    embedded(world, vector_store, "Pat")
    vector_store.set_up(table="missing")
    request = world.request("erasure", PAT)
    assert status(world, request) == "partial"
    vector_store.set_up()
    assert (status(world, request), vector_store.texts()) == ("done", [])


def test_a_table_that_workers_have_left_is_doubted_though_it_once_held_copies(world, vector_store):
    embedded(world, vector_store, "Pat")
    embedded(world, vector_store, "Sam", SAM)
    assert problem(world) is None
    vector_store.sql("CREATE TABLE moved AS TABLE embeddings; TRUNCATE embeddings")
    assert status(world, world.request("erasure", PAT)) == "partial"
    assert problem(world) == trouble_words(Trouble.NO_COPIES)


def test_a_copy_that_was_registered_and_never_written_holds_nothing_up(world, vector_store):
    embedded(world, vector_store, "Sam", SAM)
    vector_store.register(world.open(subjects=[PAT]).record("Pat")["id"])
    assert status(world, world.request("erasure", PAT)) == "done"


def test_an_embedding_that_is_written_just_after_its_erasure_is_deleted_by_a_second_pass(world, vector_store):
    embedded(world, vector_store, "Sam", SAM)
    note = world.open(subjects=[PAT]).record("Pat")["id"]
    vector_store.register(note)
    assert status(world, world.request("erasure", PAT)) == "done"
    vector_store.sql("INSERT INTO embeddings (record, text) VALUES (%s, 'Pat')", [note])
    world.wait(minutes=61)
    assert (problem(world), vector_store.texts()) == (None, ["Sam"])
    assert not Message.objects.filter(delivered_at=None).exists()


def test_a_certificate_is_verified_unless_the_settings_say_not_to(world, vector_store, monkeypatch):
    vector_store.set_up(sslmode="verify-full")
    assert problem(world) == trouble_words(Trouble.NO_TLS)
    vector_store.set_up(sslmode="require")
    assert problem(world) is None
    [(folder,)] = vector_store.sql("SHOW data_directory")
    monkeypatch.setenv("SSL_CERT_FILE", f"{folder}/server.crt")
    vector_store.set_up(sslmode="verify-full")
    assert problem(world) is None


def test_a_server_that_goes_silent_is_given_up_on(vector_store):
    settings = PgvectorSettings(**vector_store.settings)
    opened = pgvector.opened(settings, timeout=1, public_only=False)
    latest = "SELECT pid FROM pg_stat_activity WHERE usename = 'eraser' ORDER BY backend_start DESC LIMIT 1"
    with ExitStack() as stack, pytest.raises(StoreError) as raised, opened as table:
        backend = psutil.Process(vector_store.sql(latest)[0][0])
        backend.suspend()
        stack.callback(backend.resume)
        table.check_rights()
    assert raised.value.trouble == Trouble.TOO_SLOW


def test_a_locked_table_is_given_up_on(world, vector_store, monkeypatch):
    monkeypatch.setattr(outbox, "TIMEOUT_SECONDS", 0.5)
    with vector_store.connection.transaction():
        vector_store.sql("LOCK embeddings")
        assert problem(world) == trouble_words(Trouble.TOO_SLOW)


def test_a_port_where_nothing_listens_is_reported(world, vector_store):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        vector_store.set_up(port=closed.getsockname()[1])
        assert problem(world) == trouble_words(Trouble.NO_CONNECTION)


def test_bad_settings_are_refused_by_field(world, vector_store, settings):
    for field, value in [("host", "/folder"), ("host", "a,b"), ("port", 0), ("password", ""), ("table", "a\0")]:
        assert list(vector_store.set_up(400, **{field: value})["errors"]) == [field]
    settings.PRIVATE_WEBHOOKS = False
    assert "CASEKEEP_WEBHOOK_HOSTS" in vector_store.set_up(400)["errors"]["host"][0]
    assert "CASEKEEP_WEBHOOK_HOSTS" in problem(world)


def test_a_store_that_becomes_a_webhook_is_not_posted_its_check(world, vector_store, stub):
    holder = world.admin.put("/holders/vectors", url=stub(lambda heard: (204, {})).url)
    assert (holder["pgvector"], Message.objects.count()) == (None, 0)


def test_staff_set_it_up_on_a_page_that_never_shows_the_password(world, vector_store, client):
    client.force_login(world.privacy.actor)
    path = "/holders/set-up/pgvector/?name=vectors"
    page = client.get(path)
    assert form_values(page)["table"] == "embeddings"
    refused = client.post(path, form_values(page) | {"password": PASSWORD, "host": "a/b"})
    assert "Give a host name" in refused.text
    assert client.post(path, form_values(refused) | {"host": "127.0.0.1", "table": "missing"}).status_code == 302
    assert "are being checked" in client.get("/holders/").text
    world.run("propagation")
    listed = client.get("/holders/")
    assert "There is no such table" in listed.text
    shown = page.text + refused.text + listed.text + str(world.admin.get("/holders/vectors"))
    assert PASSWORD[-10:] not in shown
    assert PASSWORD.encode() not in bytes(Webhook.objects.get().sealed)

    before = queries_for(client, "/holders/")
    for name in "abc":
        world.admin.put(f"/holders/{name}/pgvector", **vector_store.settings)
    assert queries_for(client, "/holders/") == before
