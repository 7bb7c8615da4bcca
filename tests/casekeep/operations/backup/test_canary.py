"""An erased person is nowhere to be found, even after an older, encrypted backup is restored, here or in a new home."""

import base64
import re
import socket
from contextlib import contextmanager

from casekeep.operations.backup.encryption import KeyPair
from casekeep.operations.embedded.home import Home
from tests.casekeep.operations.backup import canary
from tests.casekeep.operations.backup.canary import MARKER, PAT, Api, keep, mark, open_case
from tests.support.instance import eventually

SAM, SAMS_NOTE = "email:sam@example.com", "Sam prefers the post."


def leaks(text):
    return re.findall(rf".{{0,60}}{MARKER}.{{0,40}}", text, re.IGNORECASE)


def assert_nothing_is_kept(instance):
    dump = instance.run("dump_text").stdout
    assert SAMS_NOTE in dump
    assert not leaks(dump)
    files = [each for each in instance.home.rglob("*") if each.is_file()]
    files = [each for each in files if not each.is_relative_to(Home(instance.home).database)]
    assert instance.home / "erasure-ledger.jsonl" in files
    assert not [each for each in files if MARKER.encode() in each.read_bytes().lower()]


@contextmanager
def overhearing_the_broker(instance):
    """Gives a list, which afterwards holds every command that Redis got, and each message's decoded body."""
    (path,) = [each for each in (instance.home / "run").iterdir() if each.is_socket()]
    heard = []
    with socket.socket(socket.AF_UNIX) as redis, redis.makefile(errors="replace") as replies:
        redis.connect(str(path))
        redis.sendall(b"MONITOR\r\n")
        yield heard
        redis.sendall(b"QUIT\r\n")
        commands = replies.read()
    bodies = re.findall(r'body\\": \\"([\w+/=]+)', commands)
    assert bodies
    heard += [commands, *(base64.b64decode(body).decode() for body in bodies)]


def test_an_erased_person_is_gone_and_no_restore_brings_them_back(make_instance, stub, tmp_path):
    instance, backup = make_instance(), tmp_path / "before.backup"
    pair, key, wrong_key = KeyPair.generate(), tmp_path / "key", tmp_path / "wrong-key"
    key.write_text(pair.private)
    wrong_key.write_text(KeyPair.generate().private)
    tokens = instance.run("shell", "-c", canary.STAFF).stdout.split()[-2:]
    staff, agent = (Api(instance.start().api(tokens[0])), Api(instance.api(tokens[1])))
    payments = stub((200, {"id": mark("refund"), "note": mark("brokered receipt")}))
    upload = {"files": {"file": (f"{MARKER}.jsonl", canary.transcript())}, "workflow": "support", "step": "import"}

    with overhearing_the_broker(instance) as messages, canary.signed_in(instance) as pages:
        case, summary = canary.work_a_case(agent, staff, pages, payments.url)
        pages.post("/import/", expect=200, **upload)
        assert len(staff.get("/cases", workflow="support")["results"]) == 1
        for depth in range(3):
            sams, _ = open_case(agent, objective="Answer Sam.", subjects=[SAM])
            note = keep(agent, sams, SAMS_NOTE)
            summary = keep(agent, sams, mark(f"summary {depth}"), kind="summary", parents=[summary, note])
        keep(agent, sams, mark("mention"), subjects=[PAT])
        pats_access, sams_access = staff.request("access", PAT), staff.request("access", SAM)
        assert staff.get("/cases", q=MARKER)["results"]
        assert all(MARKER in str(staff.get(f"{each}/package")) for each in (pats_access, sams_access))
        history = staff.get(f"{case}/events", limit=200)["results"]
        instance.run("backup", backup, "--recipient", pair.public)

        erasure = staff.request("erasure", PAT)
        eventually(lambda: staff.get(erasure)["status"] == "done", "the erasure")
        assert "was erased" in pages.post("/import/", expect=200, **upload)
        assert not leaks(pages.client.get(f"{case}/").text + pages.client.get(f"{case}/timeline/").text)

    def assert_nothing_is_served():
        assert not staff.get("/cases", q=MARKER)["results"]
        for path in (case, sams, f"{erasure}/certificate", f"{pats_access}/package", f"{sams_access}/package"):
            assert not leaks(staff.client.get(path).text), path
        assert staff.client.get(f"/records/{summary}").status_code == 410
        assert staff.get(f"/records/{note}")["content"] == SAMS_NOTE
        after = staff.get(f"{case}/events", limit=200)["results"]
        assert skeleton(history) <= skeleton(after)
        assert not leaks(str(after))

    assert ("proposal.approved", "staff") in {(type, by) for type, by, _ in skeleton(history)}
    assert not leaks("\n".join([*messages, instance.output]))
    assert_nothing_is_served()
    assert_nothing_is_kept(instance)
    instance.run("verify")

    assert not instance.run("restore", backup, "--key", key).stderr
    assert_nothing_is_served()
    assert_nothing_is_kept(instance)
    assert "frozen" in {blocker["code"] for blocker in agent.post(f"{sams}/resume")["blockers"]}
    assert len(payments.heard) == 1
    instance.stop()

    elsewhere = make_instance("elsewhere")
    refused = elsewhere.run("restore", backup, "--key", wrong_key, check=False)
    assert (refused.returncode, "That is the wrong key" in refused.stderr) == (1, True)
    assert not (elsewhere.home / "restored_keys.json").exists()
    elsewhere.run("restore", backup, "--key", key, "--ledger", instance.home / "erasure-ledger.jsonl")
    assert_nothing_is_kept(elsewhere)
    elsewhere.run("verify")


def skeleton(events):
    return {(event["type"], event["by"], event["at"]) for event in events}
