"""Real public files, which are not in the repository. CASEKEEP_CORPUS names their folder."""

import os
from pathlib import Path

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "corpus: left out unless CASEKEEP_CORPUS is set")


def pytest_collection_modifyitems(config, items):
    if os.environ.get("CASEKEEP_CORPUS"):
        return
    left_out = [
        item for item in items if "corpus" in getattr(item, "fixturenames", ()) or item.get_closest_marker("corpus")
    ]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def corpus():
    folder = Path(os.environ["CASEKEEP_CORPUS"]).resolve()
    assert folder.is_dir(), f"CASEKEEP_CORPUS is {folder}, which is not a folder"
    return folder
