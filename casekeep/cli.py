"""The `casekeep` command: Django's management commands, with the database brought up for them."""

import os
import signal
import sys
from contextlib import ExitStack
from importlib import metadata
from types import FrameType

import django
import psycopg
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.core.management import CommandError, execute_from_command_line, get_commands
from django.db import InterfaceError, OperationalError

from casekeep.management import listing
from casekeep.operations import database, memory
from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.embedded.home import Home
from core.errors import Problem
from core.frames import in_one_block

# `start` brings the database up itself, once it knows that the home and the port are free.
NEEDS_NO_DATABASE = {"start", "check", "collectstatic", "diffsettings", "findstatic", "make_backup_key", "spectacular"}
LEAVES_SCHEMA_ALONE = {"migrate", "makemigrations", "showmigrations", "sqlmigrate", "dbshell"}
# These deal with a database that is behind its ledger themselves, or must work when its keys are missing.
LEAVES_LEDGER_ALONE = {"restore", "check_backup", "finish_restore", "verify", "mend_ledger", "rotate_keys"}
# In a mistaken home, as under cron, these would make an empty database and report success.
NEEDS_DATA = {"backup", "verify"}
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@in_one_block
def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "casekeep.settings"
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, _interrupt)
    arguments = sys.argv[1:]
    try:
        _run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.stderr.write("Interrupted.\n")
        sys.exit(130)
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except Exception as error:
        if "--traceback" in arguments:
            raise
        sys.exit(explain(error))


def explain(error: Exception) -> str:
    """One line for the person at the terminal."""
    text = " ".join(str(error).split())
    if isinstance(error, Problem):
        return error.detail
    if isinstance(error, CannotRun | CommandError | ImproperlyConfigured):
        return text
    if isinstance(error, ValidationError):
        return " ".join(error.messages)
    if isinstance(error, OperationalError | InterfaceError | psycopg.OperationalError):
        remedy = "Check DATABASE_URL" if os.environ.get("DATABASE_URL") else "Try again"
        return f"The database is not available ({text}). {remedy}."
    if isinstance(error, EOFError):
        return "This command needs an answer. Run it on a terminal."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return (
        f"Casekeep failed unexpectedly ({type(error).__name__}: {text}). "
        "Run the command again with --traceback to see where."
    )


def _run(arguments: list[str]) -> None:
    if arguments in (["--version"], ["version"]):
        sys.stdout.write(f"casekeep {metadata.version('casekeep')}\n")
        return
    with memory.loading_code():
        django.setup()
    if arguments in ([], ["help"], ["-h"], ["--help"]):
        sys.stdout.write(listing.overview())
        return
    name = arguments[0]
    if name == "flush":
        # Django's own command, which would take the journal too, and leave nothing for `verify` to miss.
        raise CannotRun("Casekeep never empties its database. To start again, use a new home or a new database.")
    asks_for_help = bool({"-h", "--help"} & set(arguments))
    if not asks_for_help and (name == "start" or (name in get_commands() and name not in NEEDS_NO_DATABASE)):
        _drop_wake_ups_if_unheard()
    with ExitStack() as stack:
        if name in get_commands() and name not in NEEDS_NO_DATABASE and not asks_for_help:
            if name in NEEDS_DATA:
                database.require_existing()
            stack.enter_context(database.available())
            if name == "migrate":
                stack.enter_context(database.schema_lock())
            elif name not in LEAVES_SCHEMA_ALONE:
                database.require_schema()
                if name not in LEAVES_LEDGER_ALONE:
                    _catch_up()
        execute_from_command_line(["casekeep", *arguments])


def _catch_up() -> None:
    # It uses models, which cannot be imported until Django is set up.
    from casekeep.operations.backup import recovery

    recovery.catch_up()


def _drop_wake_ups_if_unheard() -> None:
    """The private broker and its worker exist only while `start` runs. Beat finds the work when it next does."""
    if not os.environ.get("REDIS_URL") and not Home(settings.CASEKEEP_HOME).roster.exists():
        settings.CELERY_BROKER_URL, settings.CELERY_BROKER_TRANSPORT = "memory://localhost/", None


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Unwind, so that services are stopped. A second signal must not cut that short."""
    if not isinstance(sys.exception(), KeyboardInterrupt):
        raise KeyboardInterrupt
