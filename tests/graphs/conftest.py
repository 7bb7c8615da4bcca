import pytest
from django.core.servers.basehttp import WSGIRequestHandler

from casekeep_client import Client
from casekeep_client.langgraph import CasekeepSaver
from core.api import endpoint


@pytest.fixture(autouse=True)
def kept_alive(monkeypatch):
    """The live server hangs up after a reply with no length, and then connects to the database again for the next."""
    respond = endpoint._respond

    def with_length(*arguments, **options):
        response = respond(*arguments, **options)
        if not response.streaming:
            response["Content-Length"] = len(response.content)
        return response

    monkeypatch.setattr(endpoint, "_respond", with_length)
    monkeypatch.setattr(WSGIRequestHandler, "disable_nagle_algorithm", True)


@pytest.fixture
def new_saver(world, live_server):
    """Each is as another process would have it: it remembers nothing."""
    clients = []

    def make(caller=None, **options):
        clients.append(Client(live_server.url, (caller or world.agent).token, retry_for=0))
        return CasekeepSaver(clients[-1], **{"workflow": "refunds", **options})

    yield make
    for client in clients:
        client.close()


@pytest.fixture
def saver(new_saver):
    return new_saver()
