"""Django's PostgreSQL backend, which gives up on a server that has frozen.

A frozen server keeps its connections open, so a statement would wait for good. A limit on statements would also end
those that are only slow. So after a long silence we try a second connection, which a busy server still answers.
"""

import time
from collections.abc import Generator
from typing import Any, TypeVar

import psycopg
from django.db.backends.postgresql import base
from psycopg.errors import ConnectionTimeout

T = TypeVar("T")

CONNECT_TIMEOUT, SILENCE_SECONDS = 10, 3
# For how long a server that did not answer is taken to be down. Requests that had queued are refused meanwhile.
REST_SECONDS = 2


class Server:
    """What this process knows of the server, whichever thread found it out."""

    silent_at = float("-inf")

    @classmethod
    def require_awake(cls) -> None:
        if time.monotonic() - cls.silent_at < REST_SECONDS:
            raise ConnectionTimeout("the server has stopped answering")

    @classmethod
    def is_silent(cls, parameters: dict[str, Any]) -> bool:
        try:
            if time.monotonic() - cls.silent_at >= REST_SECONDS:
                psycopg.connect(**parameters).close()
                return False
        except ConnectionTimeout:
            cls.silent_at = time.monotonic()
        except psycopg.OperationalError:
            return False  # A refusal, as for too many clients, is an answer.
        return True


class WatchedConnection(psycopg.Connection[Any]):
    parameters: dict[str, Any]

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, exchange: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
        """psycopg resumes an exchange when its socket is ready, and with nothing several times a second if not."""
        silent_since = None
        try:
            wanted = next(exchange)
            while True:
                if ready := (yield wanted):
                    silent_since = None
                elif silent_since is None:
                    silent_since = time.monotonic()
                elif time.monotonic() - silent_since > SILENCE_SECONDS:
                    self._require_life()
                    silent_since = None
                wanted = exchange.send(ready)
        except StopIteration as end:
            result: T = end.value
            return result

    def _require_life(self) -> None:
        if Server.is_silent(self.parameters):
            self.close()
            raise ConnectionTimeout("the server has stopped answering")


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> WatchedConnection:
        parameters = {"connect_timeout": CONNECT_TIMEOUT, **conn_params}
        Server.require_awake()
        try:
            connection: WatchedConnection = super().get_new_connection(parameters)
        except ConnectionTimeout:
            Server.silent_at = time.monotonic()
            raise
        # Django has no setting for the class.
        connection.__class__, connection.parameters = WatchedConnection, parameters
        return connection
