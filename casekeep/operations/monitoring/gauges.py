"""The state of the whole installation, read at each scrape. Every replica gives the same figures."""

import logging
import math
import os
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db import Error
from django.db.models import Q
from prometheus_client.core import GaugeMetricFamily

from casekeep.operations.monitoring import backup_status, readiness
from cases.models import Attempt, Freeze
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Kind
from core import jobs
from core.db import clock
from core.models import Heartbeat
from core.models.jobs import StepFailure
from reconciliation.queries import connections
from reconciliation.queries.workbench import overdue, with_status
from retention.models import PrivacyRequest
from retention.rules.vocabulary import RequestStatus

logger = logging.getLogger(__name__)
# The manual's table is made from this. Each name is served with the prefix `casekeep_`.
GAUGES = {
    "ready": "Whether this server could read the database, at its own schema.",
    "ledger_writable": "Whether this server may write to the erasure ledger.",
    "job_idle_seconds": "Time since the job last ran, by name.",
    "job_late": "Whether the job has missed its runs, by name.",
    "job_failing": "Whether a step of the job raises, by name.",
    "job_backlog": "Rows that are due for the job, by name.",
    "effects_unsettled": "Unsettled live writes, by status.",
    "effects_overdue": "Undisputed writes that are past their time to settle.",
    "privacy_requests_overdue": "Privacy requests that are past their deadline.",
    "freezes": "Freezes of dispatch that are in force, by scope.",
    "connectors_failing": "Connectors whose sends or reads are failing.",
    "backup_age_seconds": "The last good scheduled backup's age, or infinity.",
    "backup_late": "Whether that is over 1.5 intervals.",
    "backup_kept_too_long": "Whether one has outlived its days.",
}


class Gauges:
    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Without the database its figures are left out, since a zero would clear their alerts as if all were well."""
        stored = _stored() if readiness.fault() is None else []
        yield _gauge("ready", bool(stored))
        yield _gauge("ledger_writable", _ledger_is_writable())
        yield from stored


def _stored() -> list[GaugeMetricFamily]:
    try:
        with readiness.short_timeouts():
            now = clock.now()
            return [*_jobs(now), *_effects(now), *_privacy_freezes_and_connectors(now), *_backups(now)]
    except Error:
        logger.exception("The metrics could not be read.")
        return []


def _jobs(now: datetime) -> Iterator[GaugeMetricFamily]:
    known = jobs.registered()
    idle = {beat.job: now - beat.ran_at for beat in Heartbeat.objects.filter(job__in=known)}
    seconds = {name: since.total_seconds() for name, since in idle.items()}
    late = {name: job.is_late(idle.get(name)) for name, job in known.items()}
    backlog = {name: job.backlog() for name, job in known.items()}
    # Prometheus keeps the label `job` for itself.
    yield _gauges("job_idle_seconds", "name", seconds)
    yield _gauges("job_late", "name", late)
    failures = StepFailure.objects.filter(recovered=False)
    failing = {each.job for each in failures if jobs.has_step(each.job, each.step)}
    yield _gauges("job_failing", "name", {name: name in failing for name in known})
    yield _gauges("job_backlog", "name", backlog)


def _effects(now: datetime) -> Iterator[GaugeMetricFamily]:
    """Imported attempts are left out. Each status is counted separately, so that each count uses its index."""
    writes = Attempt.objects.filter(kind=Kind.WRITE, imported=False)
    each = {status.value: writes.filter(with_status(status, now)) for status in sorted(UNSETTLED)}
    late = sum(each[status].filter(overdue(now)).count() for status in each if status != AttemptStatus.DISPUTED)
    yield _gauges("effects_unsettled", "status", {key: rows.count() for key, rows in each.items()})
    yield _gauge("effects_overdue", late)


def _privacy_freezes_and_connectors(now: datetime) -> Iterator[GaugeMetricFamily]:
    unanswered = PrivacyRequest.objects.filter(status__in=[RequestStatus.OPEN, RequestStatus.RUNNING], due_at__lte=now)
    yield _gauge("privacy_requests_overdue", unanswered.count())
    in_force, everywhere = Freeze.objects.filter(lifted_at=None), Q(destination=None)
    scopes = {"all": in_force.filter(everywhere).count(), "destination": in_force.exclude(everywhere).count()}
    yield _gauges("freezes", "scope", scopes)
    failing = connections.failing().count()
    yield _gauge("connectors_failing", failing)


def _backups(now: datetime) -> Iterator[GaugeMetricFamily]:
    backups = backup_status.current(now)
    yield _gauge("backup_age_seconds", backups.age.total_seconds() if backups and backups.age else math.inf)
    yield _gauge("backup_late", bool(backups and backups.is_late))
    yield _gauge("backup_kept_too_long", bool(backups and backups.is_kept_too_long))


def _ledger_is_writable() -> bool:
    """The file and its folders may not exist until the first entry, so check the nearest path that does."""
    path = Path(settings.ERASURE_LEDGER).absolute()
    nearest = next(each for each in (path, *path.parents) if os.access(each, os.F_OK))
    return nearest.is_dir() != (nearest == path) and os.access(nearest, os.W_OK)


def _gauge(name: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"casekeep_{name}", GAUGES[name], value=value)


def _gauges(name: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"casekeep_{name}", GAUGES[name], labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
