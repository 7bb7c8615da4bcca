"""pytest-django's `live_server`, made to work as a real one does: it keeps its database connections, and
WhiteNoise serves the static files, which a browser may then cache.
"""

import threading
from contextlib import contextmanager

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.db import DEFAULT_DB_ALIAS, connections
from django.test.testcases import LiveServerThread

IDLE_TIMEOUT_SECONDS = 60

_spare, _in_use, _returned = [], set(), threading.Condition()


class Server(ThreadedWSGIServer):
    def set_app(self, application):
        handler = WSGIHandler()

        def answer(environ, start_response):
            with borrowed_connection():
                response = handler(environ, start_response)
                try:
                    yield from response
                finally:
                    response.close()

        super().set_app(answer)


@contextmanager
def borrowed_connection():
    """The server starts a thread for each of its clients' connections, and each would connect to the database anew."""
    with _returned:
        database = _spare.pop() if _spare else connections.create_connection(DEFAULT_DB_ALIAS)
        _in_use.add(database)
    database.inc_thread_sharing()
    connections[DEFAULT_DB_ALIAS] = database
    try:
        yield
    finally:
        del connections[DEFAULT_DB_ALIAS]
        database.dec_thread_sharing()
        with _returned:
            _in_use.remove(database)
            _spare.append(database)
            _returned.notify_all()


def wait_until_idle():
    """A request that its client gave up on must not write into the next test's database."""
    with _returned:
        assert _returned.wait_for(lambda: not _in_use, IDLE_TIMEOUT_SECONDS), "the live server is still answering"


@pytest.fixture(scope="session", autouse=True)
def quick_live_server():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LiveServerThread, "server_class", Server)
        # It writes headers and body apart, which otherwise costs each kept-alive request a delayed ACK.
        patch.setattr(WSGIRequestHandler, "disable_nagle_algorithm", True)
        yield
