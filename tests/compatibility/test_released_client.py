"""The first release's client against today's server, and its threads under today's client.

The archive is `git archive --format=zip a594da6:client casekeep_client`. Never remake it.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from cases.models import Attempt
from tests.compatibility import released_worker

ARCHIVE = Path(__file__).with_name("released-client.zip")


def test_the_released_client_works_and_todays_takes_its_threads_over(world, live_server):
    world.policy(default={"editable": ["note"]})
    access = [live_server.url, world.agent.token, world.reviewer.token]
    environment = os.environ | {"PYTHONPATH": str(ARCHIVE), "LANGSMITH_TRACING": "false"}
    command = [sys.executable, "-P", released_worker.__file__, *access]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stderr
    seen = json.loads(ran.stdout)
    assert seen["from"].startswith(str(ARCHIVE))
    assert seen["calls"] == {
        "plain": ["ApprovalPending", "40.00", "40.00"],
        "lowered": ["ApprovalPending", "15.00", "15.00"],
        "sent back": ["ApprovalPending", "ChangesRequested", "ChangesRequested"],
        "declined": ["ApprovalPending", "OutcomeUnknown", "OutcomeUnknown"],
        "edited": ["ApprovalPending", "Conflict", "Conflict"],
    }
    assert not Attempt.objects.filter(revision__edited_by__isnull=False).exists()
    assert seen["threads"] == {"sent": "paid", "lost": "reconciliation", "swapped": "paid", "replayed": "paid"}
    assert [order for order, _ in seen["paid"]] == ["plain", "lowered", "declined", "sent", "swapped"]

    today = released_worker.Worker(*access)
    with today.client, today.reviewer:
        assert [today.resume(order, replay=True) for order in ("sent", "swapped")] == ["paid"] * 2
        assert (today.resume("lost"), today.resume("approved")) == ("reconciliation", "paid")
        assert today.call("lowered") == ["15.00"] * 3
    assert today.paid == [["approved", "40.00"]]
