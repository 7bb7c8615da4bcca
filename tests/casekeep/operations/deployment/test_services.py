"""The disk, the database and Redis, when they are not as they should be."""

import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from types import SimpleNamespace

import kombu
import pytest
from django.db import OperationalError, connection, transaction

from casekeep.operations.embedded import broker
from core.db.postgres.base import ServerHealth


def readiness(client):
    reply = client.get("/readyz")
    return reply.status_code, reply.json()["status"]


def test_a_full_disk_is_not_ready(db, client, monkeypatch):
    assert readiness(client) == (200, "ok")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    assert readiness(client) == (503, "disk_full")


def test_a_database_that_says_its_disk_is_full_is_not_ready(db, client, monkeypatch):
    monkeypatch.setattr(ServerHealth, "disk_full_at", ServerHealth.disk_full_at)
    with pytest.raises(OperationalError), transaction.atomic():
        connection.cursor().execute("DO $$ BEGIN RAISE disk_full; END $$")
    assert readiness(client) == (503, "disk_full")


def test_a_database_that_takes_no_writes_is_not_ready(db, client):
    connection.cursor().execute("SET LOCAL transaction_read_only = on")
    assert readiness(client) == (503, "read_only")


@pytest.mark.parametrize("query", ["", "?ssl_check_hostname=true"])
def test_redis_with_an_unknown_certificate_gets_no_password(monkeypatch, tmp_path, query):
    pem = tmp_path / "server.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    tls, heard = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    tls.load_cert_chain(pem)

    def serve():
        with suppress(OSError), tls.wrap_socket(listener.accept()[0], server_side=True) as peer:
            heard.append(peer.recv(100))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        monkeypatch.setenv("REDIS_URL", f"rediss://:made-up@127.0.0.1:{listener.getsockname()[1]}/0{query}")
        with kombu.Connection(broker.choose(None).url) as redis, pytest.raises(Exception, match="certificate verify"):
            redis.ensure_connection(max_retries=0)
    assert heard == []
