import pytest

from casekeep_client import Client


@pytest.fixture
def casekeep(world, live_server):
    with Client(live_server.url, world.agent.token, retry_for=0) as client:
        yield client
