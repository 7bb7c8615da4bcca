"""Logs cannot be erased, so they hold no content."""

import logging
import traceback
from types import TracebackType

ExceptionInfo = tuple[type[BaseException], BaseException, TracebackType | None] | tuple[None, None, None]


class ContentFreeFormatter(logging.Formatter):
    """Gives an exception's type and stack, but not its message, which often quotes the data."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        record = logging.makeLogRecord(record.__dict__ | {"exc_text": None})
        # Celery puts the message of a task's exception in its own as well.
        if record.exc_info and isinstance(record.args, dict) and "exc" in record.args:
            record.args = record.args | {"exc": "see below"}
        return super().format(record)

    def formatException(self, ei: ExceptionInfo) -> str:
        chain: list[BaseException] = []
        error = ei[1]
        while error is not None and error not in chain:
            chain.append(error)
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        return "\n".join(map(_describe, reversed(chain)))


def _describe(error: BaseException) -> str:
    stack = "".join(traceback.format_tb(error.__traceback__))
    code = f" (SQLSTATE {state})" if (state := getattr(error, "sqlstate", None)) else ""
    return f"Traceback (most recent call last):\n{stack}{type(error).__module__}.{type(error).__qualname__}{code}"
