"""Far past each stated limit, a real server or command says no, within a cap on its memory and its CPU time."""

import http.client
import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import chain, repeat
from uuid import uuid4

import psutil
import pytest
from django.test import Client
from django.urls import reverse

from tests.journeys.limits import workbooks
from tests.journeys.limits.caps import cap
from tests.support import callbacks
from tests.support.instance import CHECKOUT, TIMEOUT_SECONDS, eventually

MIB = 1 << 20
HUGE = 64 << 30
CSRF = "a" * 32


@pytest.fixture
def environment(database_url):
    # Otherwise each thread reserves 64 MB of addresses, which count against the cap.
    return os.environ | {
        "DATABASE_URL": database_url,
        "DJANGO_SETTINGS_MODULE": "casekeep.settings",
        "MALLOC_ARENA_MAX": "1",
    }


class Server:
    def __init__(self, port, master):
        self.port, self.master = port, master

    def send(self, path, body, headers):
        """The status and the reply. A body that is not bytes is sent until the server answers."""
        if isinstance(body, bytes):
            body, headers = [body], {"Content-Length": len(body)} | headers
        lines = "".join(f"{name}: {value}\r\n" for name, value in ({"Host": "localhost"} | headers).items())
        with socket.create_connection(("127.0.0.1", self.port), TIMEOUT_SECONDS) as connection:

            def pour():
                with suppress(OSError):
                    for piece in chain([f"POST {path} HTTP/1.1\r\n{lines}\r\n".encode()], body):
                        connection.sendall(piece)

            (sender := threading.Thread(target=pour)).start()
            try:
                reply = http.client.HTTPResponse(connection)
                reply.begin()
                return reply.status, reply.read().decode()
            except (OSError, http.client.HTTPException):
                return None, "The server was ended, or never answered."
            finally:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
                sender.join()

    def capped(self, path, body, headers):
        eventually(self.master.children, "a worker")
        cap(self.master.children()[0])
        return self.send(path, body, headers)


@pytest.fixture
def server(environment):
    limits = {"WEB_CONCURRENCY": "1", "CASEKEEP_RATE_LIMIT": "60", "CASEKEEP_AUTH_FAILURE_LIMIT": "10"}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["--config=python:casekeep.gunicorn_config", f"--bind=fd://{listener.fileno()}"]
        command = [sys.executable, "-m", "gunicorn", *options]
        with psutil.Popen(
            command, env=environment | limits, cwd=CHECKOUT, pass_fds=[listener.fileno()], stdout=subprocess.DEVNULL
        ) as master:
            try:
                yield Server(listener.getsockname()[1], master)
            finally:
                master.terminate()


def endless(start=b""):
    return chain([start], repeat(b"a" * MIB))


def form(file):
    fields = {"csrfmiddlewaretoken": CSRF, "workflow": "refunds"}
    parts = [f'--b\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{said}\r\n' for name, said in fields.items()]
    start = "".join(parts) + '--b\r\nContent-Disposition: form-data; name="file"; filename="f"\r\n\r\n'
    return endless(start.encode()) if file is None else start.encode() + file + b"\r\n--b--\r\n"


def as_json(**fields):
    return json.dumps(fields, separators=(",", ":")).encode()


def calls(world):
    case, token = world.open(), {"Authorization": f"Bearer {world.agent.token}"}
    world.destination(callbacks={"scheme": "standard", "secrets": [callbacks.SECRET]})
    mcp = token | {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    deep, chunked = b"[" * 500_000 + b"]" * 500_000, {"Transfer-Encoding": "chunked"}
    doors = {
        "/api/v1/cases": token,
        "/api/v1/threads/save": token,
        "/api/v1/callbacks/payments": callbacks.signed(deep.decode()),
        "/mcp": mcp,
    }
    for path, headers in doors.items():
        yield f"{path}: long", path, endless(), headers | {"Content-Length": HUGE}, 413, "1 MiB"
        yield f"{path}: one chunk", path, endless(b"%x\r\n" % HUGE), headers | chunked, 413, "1 MiB"
        yield f"{path}: chunks", path, repeat(b"40\r\n%b\r\n" % (b"a" * 64) * 999), headers | chunked, 413, "1 MiB"
        yield f"{path}: a chunk's size", path, endless(), headers | chunked, 400, "chunk"
        yield f"{path}: deep", path, deep, headers, 400, "" if path == "/mcp" else "64 levels"

    opening, leased = {"workflow": "refunds", "objective": "Refund."}, {"lease": case.lease, "state": "working"}
    thread, checkpoints = {"workflow": "refunds", "thread": "t"}, f"{case.path}/checkpoints"
    many = [{}] * 50_000
    for field, path, body in [
        ("workflow", "/cases", opening | {"workflow": "a" * 1_000_000}),
        ("reference", "/cases", opening | {"reference": "\ufdfa" * 150_000}),
        ("objective", "/cases", opening | {"objective": "a" * 1_000_000}),
        ("outcomes", "/cases", opening | {"outcomes": many}),
        ("90,000 faults", "/cases", opening | dict.fromkeys(map(str, range(90_000)), 0)),
        *((name, checkpoints, leased | {name: many}) for name in ("sources", "findings", "conflicts")),
        ("faults", "/threads/save", thread | {"pieces": {str(number): {} for number in range(90_000)}}),
        ("uses", "/threads/save", thread | {"pieces": {str(uuid4()): {"value": 0, "uses": [0] * 200_000}}}),
        ("runs", "/threads/delete-runs", {"workflow": "refunds", "runs": [0] * 50_000}),
    ]:
        yield field, f"/api/v1{path}", as_json(**body), token, 400, field
    yield "a long number", "/api/v1/cases", b'{"a":%b}' % (b"9" * 1_000_000), token, 400, "too long"
    yield "a long key", "/api/v1/cases", as_json(**opening), token | {"Idempotency-Key": "a" * 8000}, 400, "255"
    yield "a long header", "/api/v1/cases", b"", token | {"Idempotency-Key": "a" * MIB}, 431, ""
    call = {"name": "open_case", "arguments": opening | {"outcomes": many}}
    yield "a tool's list", "/mcp", as_json(jsonrpc="2.0", id=1, method="tools/call", params=call), mcp, 200, "at most"


def uploads(world):
    (browser := Client()).force_login(world.add_person(roles=["reviewer", "privacy", "admin"]).actor)
    stranger = {"Cookie": f"csrftoken={CSRF}", "Content-Type": "multipart/form-data; boundary=b"}
    person = stranger | {"Cookie": f"csrftoken={CSRF}; sessionid={browser.cookies['sessionid'].value}"}
    schedule, login = reverse("import-schedule"), "/accounts/login/"
    for path, headers in (("/import/", person), (schedule, person), (login, stranger)):
        yield f"{path}: long", path, form(None), headers | {"Content-Length": HUGE}, 413, ""
    fields = stranger | {"Content-Type": "application/x-www-form-urlencoded"}
    yield "a long form", login, endless(), fields | {"Content-Length": HUGE}, 413, ""
    yield "many fields", login, b"a=&" * 800_000, fields, 413, ""
    run = as_json(messages=[{"role": "user", "content": "Hello."}]) + b"\n"
    yield "many runs", "/import/", form(run * 350_000), person, 200, "2,000 runs"
    yield "deep runs", "/import/", form(b"[" * (19 * MIB)), person, 200, "64 levels"
    yield "many cells", schedule, form(b"a," * (4 * MIB)), person, 200, "1,000,000 cells"
    yield "many rows", schedule, form(b"code,period\n" + b"a,P1Y\n" * 100_000), person, 200, "5,000 rows"
    yield "many columns", schedule, form(b"a," * 900_000), person, 200, "1,000 columns"
    for name, (file, message) in workbooks.bombs().items():
        yield name, schedule, form(file), person, 200, message


def test_a_server_refuses(world, server):
    # Importing code is not what is being capped.
    server.send("/mcp", b"{}", {"Authorization": f"Bearer {world.reviewer.token}"})
    wrong = {}
    for name, path, body, headers, status, message in chain(calls(world), uploads(world)):
        got, said = server.capped(path, body, headers)
        if got != status or message not in said:
            wrong[name] = got, said[:200]
    assert not wrong, json.dumps(wrong, indent=1)
    for token, allowed in ((world.manager.token, 403), ("ck_wrong", 401)):
        cap(server.master.children()[0])
        headers = {"Authorization": f"Bearer {token}", "Content-Length": HUGE}
        statuses = (server.send("/api/v1/cases", [], headers)[0] for _ in range(1000))
        assert next(status for status in statuses if status != allowed) == 429


def test_commands_refuse(environment, tmp_path):
    def file(name, start=b"", piece=b"", mebibytes=0, size=None):
        with (tmp_path / name).open("wb") as written:
            written.writelines([start, *repeat(piece * (MIB // max(len(piece), 1)), mebibytes)])
            written.truncate(size)
        return str(tmp_path / name)

    sparse, deep = file("sparse", size=HUGE), file("deep", b'{"a":', b"[", 40)
    message, text = b'{"role":"user","content":"', b"a" * 4000
    run = ["import_transcripts", "--workflow=refunds"]
    asked = {
        "a long case file": (["import_case", sparse], "100 MiB"),
        "a deep case file": (["import_case", deep], "not a case file"),
        "a long schedule": (["import_schedule", sparse], "10 MiB"),
        "a deep run": ([*run, deep], "64 levels"),
        "a long text": ([*run, file("text", b"[" + message, b"a", 200)], "64 MiB"),
        "a long run": ([*run, file("run", b"[", message + text + b'"},', 130)], "64 MiB"),
        "a wide message": ([*run, file("wide", b"[" + message + b'",', b'"a":"' + text + b'",', 130)], "64 MiB"),
        "a long line": ([*run, file("line", b"{}\n{}\n" + message, b"a", 200)], "64 MiB"),
        "a long backup": (["restore", sparse], "not a Casekeep backup"),
    }
    try:
        ran = subprocess.run(
            [sys.executable, "-m", "tests.journeys.limits.caps"],
            input=json.dumps({name: arguments for name, (arguments, _) in asked.items()}),
            env=environment,
            cwd=CHECKOUT,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    finally:
        for each in tmp_path.iterdir():
            each.unlink()
    results = json.loads(ran.stdout)
    assert not {name: got for name, got in results.items() if got[0] != 1 or asked[name][1] not in got[1]}
