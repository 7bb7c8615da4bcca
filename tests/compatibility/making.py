"""Makes a set of stored data, for every later release to open: `scripts/compatibility store NAME`."""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from io import StringIO
from pathlib import Path

KEY, PASSWORD = "a made-up key for stored test data", "a made-up password"
CREDENTIAL, APP_KEY = "a-made-up-credential", "JBSWY3DPEHPK3PXP"
SIGNING = "whsec_" + "A" * 44
PAT, SAM, KIM, LEE = (f"email:{name}@example.com" for name in ("pat", "sam", "kim", "lee"))
# In the content of the person erased before the backup, and of the one erased after it.
PATS, SAMS = "pats-own-words", "sams-own-words"
AWKWARD = '{"z":"Zoë \\u0000 😀","a":[12345678901234567890.123456789,null]}'

# Phone numbers as people write them: of a case, of one note, of someone erased, and of someone under a hold.
CALLER, MENTIONED = "phone:+1 (202) 555-0143", "phone:+44 20 7946 0958"
FORGOTTEN, HELD = "phone:+1 (202) 555-0177", "phone:+1 202-555-0188"


def converse(url, token, answer=None):
    """A graph that stops to ask. Gives its messages."""
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.types import Command, interrupt

    from casekeep_client import Client
    from casekeep_client.langgraph import CasekeepSaver

    def ask(state):
        return {"messages": [("ai", interrupt("Refund the lamp?"))]}

    with Client(url, token, retry_for=0) as client:
        saver = CasekeepSaver(client, workflow="chats")
        graph = StateGraph(MessagesState).add_node(ask).add_edge(START, "ask").compile(saver)
        given = Command(resume=answer) if answer else {"messages": [("user", "The lamp broke. " * 40)]}
        state = graph.invoke(given, {"configurable": {"thread_id": "thread-1"}}, durability="sync")
    return [message.content for message in state["messages"]]


def configure(world):
    from allauth.mfa.totp.internal.auth import TOTP

    from casekeep.dashboard.notices.preference_actions import set_webhook

    TOTP.activate(world.add_person("careful", password=PASSWORD).actor, APP_KEY)
    set_webhook(url="https://chat.example.com/hook", by=world.add_person("listener").actor)
    world.policy(actions={"refund": {"approvals": 1}})
    connector = {"type": "http", "token": CREDENTIAL, "send": {"url": "https://shop.example.com/refunds"}}
    world.destination("shop", connector=connector, callbacks={"scheme": "standard", "secrets": [SIGNING]})
    world.privacy.post(
        "/retention-classes",
        code="FIN-1",
        name="Refunds",
        period="P7Y",
        trigger="created",
        action="review",
        reason="Tax.",
    )


def work(world):
    """Gives the case with the unknown attempt."""
    world.source.post("/sources", uri="shop://orders/1", version="1")
    case = world.open(reference="T-1", conversation="chat-1", subjects=[KIM], target="shop://orders/1")
    findings = [{"key": "cause", "text": "It arrived broken."}]
    case.checkpoint(summary="Read the order.", sources=[{"uri": "shop://orders/1", "version": "1"}], findings=findings)
    awkward = f'{{"kind":"note","lifetime":"workflow","content":{AWKWARD}}}'
    note = world.agent.call("POST", f"{case.path}/records", raw=awkward).expect(201)
    case.record("A summary.", kind="summary", parents=[note["id"]])
    world.reviewer.post(f"/records/{case.record('12 Elm Road')['id']}/correct", content="21 Elm Road", reason="A typo.")
    case.resume()
    case.checkpoint(summary="Read the correction.")
    case.sent("no_response", subject="unknown")

    done = world.open()
    world.verify(done.report(done.sent(subject="done"), "accepted", receipt={"id": 1}, correlation_id="re_1"), True)
    world.agent.post(f"{done.path}/close", disposition="Refunded.")
    world.refuse(world.open().propose(subject="refused"))
    for subject, words in ((PAT, PATS), (SAM, SAMS), (LEE, "Under a hold.")):
        world.open(subjects=[subject]).record(words)
    world.privacy.post("/holds", reason="Litigation.", subject=LEE)
    world.request("erasure", PAT)
    world.request("erasure", LEE)
    world.run("propagation")
    return case


def spell_oddly(world):
    """Oddly spelled names and subjects, and a lost approver.

    Set 3 also has pairs that can no longer be made: the destinations `Ledger` and `ledger`, the workflows `returns` and
    `Returns`, and a policy `credits` with rules for both `refund` and `Refund`.
    """
    from core.actions.actors import set_active

    world.open().sent("no_response", destination="Bank", subject="Order  7")
    arguments = {"fee": "2.50", "note": None}
    world.verify(world.open(environment="Production").sent("accepted", subject="paid", arguments=arguments), True)
    world.refuse(world.open().propose(subject="Re\u200bfused  oddly"))

    world.open(subjects=[CALLER]).record("callers-own-words")
    world.open().record("words-about-the-mentioned", subjects=[MENTIONED])
    for subject, words in (("crm:003Qx0aBcDe", "first-namesakes-words"), ("crm:003Qx0AbCdE", "second-namesakes-words")):
        world.open(subjects=[subject]).record(words)
    world.open(subjects=[HELD]).record("words-of-the-held")
    world.privacy.post("/holds", reason="Litigation.", subject=HELD)
    world.verify(world.open(subjects=[FORGOTTEN]).sent("accepted", destination="Bank", subject="Forgotten"), True)
    world.request("erasure", FORGOTTEN)
    world.run("propagation")

    leaver = world.add_person("leaver")
    world.approve(world.open(reference="T-2").propose(subject="approver left"), by=leaver)
    set_active(actor=leaver.actor, active=False, by=None)


def start_thread(world):
    from django.test.testcases import LiveServerThread

    server = LiveServerThread("127.0.0.1", lambda handler: handler)
    server.start()
    server.is_ready.wait()
    try:
        converse(f"http://127.0.0.1:{server.port}", world.agent.token)
    finally:
        server.terminate()


def make(folder):
    from django.conf import settings
    from django.core.management import call_command
    from django.db import connection

    from casekeep.operations.backup import tables
    from casekeep.operations.embedded.binaries import postgres_folder
    from casekeep.operations.embedded.home import Home
    from core.db import clock
    from core.models import Heartbeat
    from retention.models import Record, Subject
    from tests.support.world import World

    world = World(ExitStack())
    configure(world)
    case = work(world)
    spell_oddly(world)
    start_thread(world)
    Heartbeat.objects.update(executor="worker:1")
    (folder / "case.json.gz").write_bytes(gzip.compress(world.reviewer.get(f"{case.path}/export").response.content))
    kept, listed = Record.objects.filter(destroyed_at=None), world.reviewer.get("/cases?limit=200")["results"]
    expected = {
        "made_at": clock.now().isoformat(),
        "tokens": {name: getattr(world, name).token for name in ("agent", "reviewer", "privacy", "admin")},
        "case": case.id,
        "has_thread": True,
        "cases": {each["id"]: world.reviewer.get(f"/cases/{each['id']}") for each in listed},
        "records": {str(record.pk): bytes(record.body).decode() for record in kept},
    }
    with connection.cursor() as cursor:
        counts = {table: cursor.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables.columns()}
    expected["rows"] = {table: count for table, count in counts.items() if count}
    call_command("backup", folder / "backup.zip", stdout=StringIO())
    database = connection.settings_dict
    options = ["--inserts", "--no-owner", "--no-privileges", "-h", database["HOST"], "-U", database["USER"]]
    program = postgres_folder(Home(settings.CASEKEEP_HOME)) / "pg_dump"
    dump = subprocess.run([program, *options, database["NAME"]], stdout=subprocess.PIPE, check=True).stdout
    (folder / "database.sql.gz").write_bytes(gzip.compress(dump))

    erased = list(Subject.objects.exclude(erased_at=None).values_list("pk", flat=True))
    world.request("erasure", SAM)
    sams = Subject.objects.exclude(erased_at=None).exclude(pk__in=erased).get()
    theirs = kept.filter(subjects__contains=[sams.pk])
    expected["erased_later"] = [str(record.pk) for record in theirs if str(record.pk) in expected["records"]]
    shutil.copyfile(settings.ERASURE_LEDGER, folder / "ledger.jsonl")
    (folder / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode()))


def main(folder):
    import django

    sys.path[:1] = [str(Path.cwd()), str(Path.cwd() / "client")]
    for name in [name for name in os.environ if name.startswith("CASEKEEP_") or name in ("DATABASE_URL", "REDIS_URL")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(
            DJANGO_SETTINGS_MODULE="casekeep.settings",
            CASEKEEP_HOME=f"{scratch}/home",
            CASEKEEP_SECRET_KEY=KEY,
            CASEKEEP_ALLOWED_HOSTS="testserver,127.0.0.1",
            CASEKEEP_REDIS_SERVER="none",
        )
        django.setup()
        from casekeep.operations import database

        with database.available():
            database.migrate()
            (draft := Path(scratch, "set")).mkdir()
            make(draft)
        shutil.copytree(draft, folder, copy_function=shutil.copyfile)


if __name__ == "__main__":
    if (target := Path(sys.argv[1])).exists():
        sys.exit(f"{target} is already there, and a set is never made again. Choose another name.")
    main(target)
