from importlib import import_module

import pytest
from django.conf import settings

from casekeep.operations import memory
from core.frames import in_one_block, one_block_per_thread

pytest_plugins = [
    "tests.support.instance",
    "tests.support.database",
    "tests.support.live_server",
    "tests.support.flushing",
    "tests.support.ledger_file",
    "tests.support.corpus",
    "tests.support.browser",
    "tests.support.certificates",
    "tests.support.generation",
    "tests.support.jobs",
    "tests.support.mail",
    "tests.support.pages",
    "tests.support.patience",
    "tests.support.reviewing",
    "tests.support.routes",
    "tests.support.selection",
    "tests.support.stubs",
    "tests.support.vectors",
    "tests.support.templates",
    "tests.support.world",
]

pytest.Function.setup = in_one_block(pytest.Function.setup)
pytest.Function.runtest = in_one_block(pytest.Function.runtest)
one_block_per_thread()


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with memory.loading_code():
        # With the URLs come the admin's sections, which a test may ask for before any request.
        import_module(settings.ROOT_URLCONF)
        return (yield)
