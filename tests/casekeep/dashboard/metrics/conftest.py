import pytest


@pytest.fixture
def browser(world, client):
    client.force_login(world.manager.actor)
    return client
