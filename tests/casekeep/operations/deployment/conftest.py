import tempfile
from pathlib import Path

import pytest

from tests.casekeep.operations.deployment.stack import Stack


@pytest.fixture
def stack():
    """The compose file's services, with PostgreSQL and Redis running and nothing migrated."""
    with tempfile.TemporaryDirectory(prefix="casekeep-test-") as folder:
        made = Stack(Path(folder))
        try:
            made.start("redis")
            made.create_database()
            made.await_health("redis")
            yield made
        finally:
            made.web.close()
            made.stop(*(name for name in list(made.processes) if name not in ("postgres", "redis")))
            made.stop(*list(made.processes))
            for place in made.reserved:
                place.close()
