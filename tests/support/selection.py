"""Which tests `--fast` runs, and the order in which workers take the test files."""

from collections import Counter

import pytest

# A test with one of these fixtures, or in one of these folders, starts a browser or whole installations.
PROCESS_FIXTURES = {"browser", "database_url", "migrated_home"}
PROCESS_FOLDERS = (
    "tests/casekeep/operations/",
    "tests/compatibility/",
    "tests/drills/",
    "tests/journeys/",
    "tests/packaging/",
)
HISTORY_FILES = ("test_brief_histories", "test_lineage_model", "test_simulation_agrees", "test_state_machine")
# These have few tests, but each walks the whole site, many histories or a large input, or runs other programs.
SLOW_FILES = (
    *HISTORY_FILES,
    "test_conformance",
    "test_demo",
    "test_every_",
    "test_examples",
    "test_generated_",
    "test_programs",
    "test_real_runs",
    "test_scale",
    "test_typescript",
)

FAST_FOLDERS = ("tests/core/", "tests/retention/", "tests/cases/", "tests/reconciliation/")
NOT_FAST_FOLDERS = ("tests/core/signin/", "tests/reconciliation/connectors/")
NOT_FAST_FIXTURES = {*PROCESS_FIXTURES, "client", "corpus", "live_server", "pgvector_server"}


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="run only the rules and actions of the four lower apps")


def pytest_ignore_collect(collection_path, config):
    """With --fast, the other folders' tests are not even imported."""
    is_fast_run = config.getoption("fast") and collection_path.name.startswith("test_")
    if is_fast_run and not collection_path.relative_to(config.rootpath).as_posix().startswith(FAST_FOLDERS):
        return True
    return None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if config.getoption("fast"):
        config.hook.pytest_deselected(items=[item for item in items if not is_fast(item)])
        items[:] = filter(is_fast, items)
    # The slowest files go first, so that no worker is left with one of them while the others have finished.
    slow_files = {item.path for item in items if starts_processes(item) or item.path.name.startswith(SLOW_FILES)}
    sizes = Counter(item.path for item in items)
    items.sort(key=lambda item: (item.path not in slow_files, -sizes[item.path], item.path))


def starts_processes(item):
    return item.nodeid.startswith(PROCESS_FOLDERS) or not PROCESS_FIXTURES.isdisjoint(item.fixturenames)


def is_fast(item):
    in_folder = item.nodeid.startswith(FAST_FOLDERS) and not item.nodeid.startswith(NOT_FAST_FOLDERS)
    return (
        in_folder and not item.path.name.startswith(HISTORY_FILES) and NOT_FAST_FIXTURES.isdisjoint(item.fixturenames)
    )
