import pytest

from casekeep_client import Client
from casekeep_client.langgraph import CasekeepSaver, CasekeepStore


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


@pytest.fixture
def new_store(new_saver):
    return lambda caller=None, **options: CasekeepStore(new_saver(caller).client, **{"workflow": "refunds", **options})


@pytest.fixture
def store(new_store):
    return new_store()
