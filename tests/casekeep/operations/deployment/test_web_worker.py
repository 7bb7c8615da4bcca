"""gunicorn under Casekeep's settings, with one thread, so that a client that kept it would stop all others."""

import select
import socket
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

import httpx
import pytest

from tests.support.instance import CHECKOUT, TIMEOUT_SECONDS, eventually


@contextmanager
def running(*options):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [
            *(sys.executable, "-m", "gunicorn", "--config=python:casekeep.gunicorn_config"),
            *(f"--bind=fd://{listener.fileno()}", "-w1", "--threads=1", *options),
            "tests.casekeep.operations.deployment.counting_app:application",
        ]
        url = "http://{}:{}".format(*listener.getsockname())
        with subprocess.Popen(command, cwd=CHECKOUT, pass_fds=[listener.fileno()]) as process:
            try:
                with httpx.Client(base_url=url, timeout=TIMEOUT_SECONDS, trust_env=False) as client:
                    yield client, process
            finally:
                process.terminate()


@pytest.fixture(scope="module")
def server():
    with running() as (client, _):
        yield client


def connect(server):
    return socket.create_connection((server.base_url.host, server.base_url.port), TIMEOUT_SECONDS)


@pytest.mark.parametrize(
    "start", [b"POST / HTTP/1.1\r\nHo", b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 900\r\n\r\n{"]
)
def test_a_stalled_client_is_dropped(server, start):
    with connect(server) as stalled:
        stalled.sendall(start)
        assert stalled.recv(100) == b""
        assert server.post("/", content=b"abc").text == "3"


def test_a_trickling_client_is_dropped(server):
    server.get("/")
    with connect(server) as slow, pytest.raises(ConnectionError):
        slow.sendall(b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 900\r\n\r\n")
        slow.settimeout(0.1)
        for _ in range(800):
            slow.sendall(b" ")
            with suppress(TimeoutError):
                slow.recv(100)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (bytes(8 << 20), (413, "close")),
        (bytes(1 << 19), (200, "keep-alive")),
        ([b"in", b"chunks"], (200, "keep-alive")),
    ],
    ids=["too much", "whole", "chunked"],
)
def test_a_reply_says_whether_the_connection_stays(server, content, expected):
    reply = server.post("/", content=content)
    assert (reply.status_code, reply.headers["Connection"]) == expected


def test_the_longest_reference_fits_in_an_address_in_any_script(server):
    assert server.get("/", params={"reference": "𠮷" * 2000}).text == "24010"


def ask(server, path, **headers):
    """Sends a request on a new connection, and leaves its reply unread."""
    connection = HTTPConnection(server.base_url.host, server.base_url.port, TIMEOUT_SECONDS)
    connection.request("GET", path, headers=headers)
    return closing(connection)


def reply_on(connection):
    return connection.getresponse().read().decode()


def until_watched(server, names):
    eventually(lambda: server.get("/watched").text == names, f"the holds to be {names}")


def test_a_held_reply_takes_no_thread_and_comes_with_its_own_news(server):
    with ask(server, "/hold/a/3600") as first, ask(server, "/hold/b/3600", Connection="close") as second:
        with ask(server, "/hold/gone/3600"):
            until_watched(server, "a b gone")
        until_watched(server, "a b")
        server.get("/news/a")
        assert reply_on(first) == "a"
        until_watched(server, "b")
        assert select.select([second.sock], [], [], 0)[0] == []
        server.get("/news/b")
        assert reply_on(second) == "b"
        first.request("GET", "/?again")
        assert reply_on(first) == "5"


@pytest.mark.parametrize(("name", "seconds"), [("brief", 0.01), ("faulty", 3600)])
def test_a_held_reply_comes_when_its_time_is_up_or_news_cannot_be_had(server, name, seconds):
    assert server.get(f"/hold/{name}/{seconds}").text == name


def test_a_worker_holds_no_reply_when_nearly_full_or_stopping():
    with (
        running("--worker-connections=4", "--graceful-timeout=600") as (server, process),
        ask(server, "/hold/a/3600") as first,
        ask(server, "/hold/b/3600") as second,
    ):
        until_watched(server, "a b")
        with ask(server, "/hold/c/3600") as third:
            assert reply_on(third) == "c"
        process.terminate()
        assert (reply_on(first), reply_on(second)) == ("a", "b")
