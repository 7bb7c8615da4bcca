import functools

import pytest

from tests.casekeep.integrations.graphs.conftest import new_saver, saver  # noqa: F401
from tests.casekeep.integrations.packages.customer import Desk


@pytest.fixture
def ask(world, client):
    """Opens a verified request for the customer."""
    return functools.partial(Desk, world, client)
