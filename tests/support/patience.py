"""Some requests do as much as fits in a moment, and leave the rest. What a test sees must not depend on its machine."""

import time
from types import SimpleNamespace

import pytest

from casekeep.integrations.transcripts import views as transcript_views
from cases.actions import todos
from reconciliation.actions import resume_reads


@pytest.fixture(scope="session", autouse=True)
def requests_have_time_to_finish():
    """A test of what happens when the time runs out sets its own limit."""
    with pytest.MonkeyPatch.context() as patch:
        # Each caller gives its own number of seconds, the least of them a fifth.
        patch.setattr(todos, "time", SimpleNamespace(monotonic=lambda: time.monotonic() / 100, sleep=time.sleep))
        patch.setattr(resume_reads, "TIMEOUT_SECONDS", 60)
        patch.setattr(transcript_views, "SECONDS_PER_REQUEST", 60)
        yield
