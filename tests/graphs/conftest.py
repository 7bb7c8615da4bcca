import pytest

from casekeep_client import Client
from casekeep_client.langgraph import CasekeepSaver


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
