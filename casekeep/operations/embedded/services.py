"""The processes that `casekeep start` runs."""

import errno
import http.client
import socket
import sys
from contextlib import closing, suppress

from casekeep.operations.embedded import broker
from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.supervisor import Service

LOOPBACK = "127.0.0.1"


def listen(port: int) -> socket.socket:
    """The web server's socket. The supervisor keeps it, so requests wait out a restart."""
    try:
        return socket.create_server((LOOPBACK, port), backlog=2048)
    except OSError as error:
        reason = "is already in use" if error.errno == errno.EADDRINUSE else "is not open to you"
        raise CannotRun(f"Port {port} {reason}. Choose another with --port.") from error


def answers(port: int) -> bool:
    connection = http.client.HTTPConnection(LOOPBACK, port, timeout=2)
    with closing(connection), suppress(OSError, http.client.HTTPException):
        connection.request("GET", "/healthz")
        return connection.getresponse().status < http.HTTPStatus.INTERNAL_SERVER_ERROR
    return False


def services(home: Home, listener: socket.socket) -> list[Service]:
    python = [sys.executable, "-P", "-m"]
    celery = [*python, "celery", "--quiet", "--skip-checks", "--app=casekeep.celery"]
    web = ["--config=python:casekeep.gunicorn_config", f"--bind=fd://{listener.fileno()}"]
    worker = ["--pool=threads", "--concurrency=12", "--without-mingle", "--without-gossip"]
    # The schedule file only remembers when each job last ran, and a kill can corrupt it.
    beat = ["--scheduler=celery.beat:Scheduler"]
    redis = broker.choose(home).server
    if redis:
        home.link_short_path()
    return [
        *([Service("redis", redis, stops_last=True)] if redis else []),
        Service("web", [*python, "gunicorn", *web], inherit=[listener.fileno()], reloads=True),
        Service("worker", [*celery, "worker", *worker, "--without-heartbeat"], reloads=True),
        Service("beat", [*celery, "beat", *beat], reloads=True),
    ]
