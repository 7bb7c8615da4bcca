import pytest


@pytest.fixture(autouse=True)
def own_ledger(settings, tmp_path):
    """An import consults the erasure ledger, which is a file and so outlives other tests' transactions."""
    settings.ERASURE_LEDGER = tmp_path / "erasure-ledger.jsonl"
