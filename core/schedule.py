"""The jobs, and how often each runs. Beat needs only this, so it imports no model."""

from datetime import timedelta

TASK = "casekeep.run_job"

_SECONDS = {
    "reconciliation": 2,
    "inbox": 10,
    "expiry": 30,
    "propagation": 10,
    "escalation": 60,
    "notices": 30,
    "metrics": 60,
    "totals": 10,
    "discovery": 30,
    "backups": 60,
}
INTERVALS = {job: timedelta(seconds=seconds) for job, seconds in _SECONDS.items()}
# Only some installations have these. Beat sends them all the same, and a worker that lacks one drops it.
OPTIONAL = {"backups"}
