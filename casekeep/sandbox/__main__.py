"""The command. It makes a home of its own before any setting is read, so it can never open a real installation."""

import os
import signal
import sys
import tempfile
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path

import django

from casekeep.operations import memory
from casekeep.operations.embedded.errors import CannotRun

# Whatever could lead to another database, broker, mail server or collector. libpq reads those that begin with PG.
DROPPED = ("CASEKEEP_", "CELERY_", "DATABASE_URL", "DJANGO_", "OTEL_", "PG", "PROMETHEUS_", "REDIS_URL")
KEPT = {"CASEKEEP_POSTGRES_BIN", "CASEKEEP_CONNECTORS", "CASEKEEP_PHONE_REGION"}
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main() -> None:
    parser = ArgumentParser(
        prog="casekeep-sandbox",
        description="A throw-away Casekeep, which the client's pytest plugin starts and drives in lines of JSON. "
        "It stops, and deletes its data, when its standard input ends.",
    )
    parser.add_argument("--cache", type=Path, help="a folder in which to keep an empty database, for a quicker start")
    cache = parser.parse_args().cache
    for number in STOP_SIGNALS:
        signal.signal(number, _stop)
    try:
        with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="casekeep-sandbox-") as home:
            _set_up(home)
            # These use models, which cannot be imported until Django is set up.
            from casekeep.sandbox import control, server

            with server.running(cache) as sandbox:
                try:
                    control.serve(sandbox, sys.stdin, sys.stdout)
                finally:
                    _ignore_signals()
    except CannotRun as error:
        sys.exit(str(error))


def _set_up(home: str) -> None:
    for name in [name for name in os.environ if name.startswith(DROPPED) and name not in KEPT]:
        del os.environ[name]
    os.environ.update(CASEKEEP_HOME=home, DJANGO_SETTINGS_MODULE="casekeep.sandbox.settings")
    with memory.loading_code():
        django.setup()


def _stop(*_: object) -> None:
    _ignore_signals()
    raise KeyboardInterrupt


def _ignore_signals() -> None:
    """Once it is stopping, nothing may keep it from stopping PostgreSQL and deleting the home."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


if __name__ == "__main__":
    main()
