import tempfile
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def own_ledger_file(settings, tmp_path_factory):
    """A ledger outlives a test's data, and the next test's database would then be behind it."""
    # pytest's own `mktemp` lists every earlier test's folder to number the next.
    folder = tempfile.mkdtemp(prefix="ledger-", dir=tmp_path_factory.getbasetemp())
    settings.ERASURE_LEDGER = Path(folder, "erasure-ledger.jsonl")
