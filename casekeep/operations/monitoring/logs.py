"""Logs cannot be erased, so they hold no content."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from types import TracebackType

ExceptionInfo = tuple[type[BaseException], BaseException, TracebackType | None] | tuple[None, None, None]

# The request or the job that this thread is working on. Each JSON line names it.
working_on: ContextVar[dict[str, str] | None] = ContextVar("working_on", default=None)

# gunicorn follows these with what the client sent.
_QUOTING = ("Invalid request", "Error handling request")


class ContentFreeFormatter(logging.Formatter):
    """Gives an exception's type and stack, but not its message, which often quotes the data."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return super().format(
            logging.makeLogRecord(record.__dict__ | {"msg": _message(record), "args": None, "exc_text": None})
        )

    def formatException(self, ei: ExceptionInfo) -> str:
        chain: list[BaseException] = []
        error = ei[1]
        while error is not None and error not in chain:
            chain.append(error)
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        return "\n".join(map(_describe, reversed(chain)))


class JsonFormatter(ContentFreeFormatter):
    """One object to a line. Of a record's extras it takes only `fields`, since libraries put data in the others."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": _message(record),
            **(working_on.get() or {}),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


FORMATTERS = {"text": ContentFreeFormatter, "json": JsonFormatter}


def _message(record: logging.LogRecord) -> str:
    if record.name == "gunicorn.error":
        message = record.getMessage()
        return next((start for start in _QUOTING if message.startswith(start)), message)
    if record.name.startswith("django.") and (status := getattr(record, "status_code", None)):
        # Django quotes the path, and any header that it objects to. The reason for a CSRF failure comes before that.
        is_csrf = record.name == "django.security.csrf" and isinstance(record.args, tuple)
        reason = f" ({str(next(iter(record.args or ()))).partition(' - ')[0]})" if is_csrf else ""
        route = getattr(getattr(getattr(record, "request", None), "resolver_match", None), "route", None)
        return f"Answered {status}{'' if route is None else f' at /{route}'}{reason}"
    # Celery puts the message of a task's exception in its own as well.
    if record.exc_info and isinstance(record.args, dict) and "exc" in record.args:
        return str(record.msg) % (record.args | {"exc": "see below"})
    return record.getMessage()


def _describe(error: BaseException) -> str:
    stack = "".join(traceback.format_tb(error.__traceback__))
    code = f" (SQLSTATE {state})" if (state := getattr(error, "sqlstate", None)) else ""
    return f"Traceback (most recent call last):\n{stack}{type(error).__module__}.{type(error).__qualname__}{code}"
