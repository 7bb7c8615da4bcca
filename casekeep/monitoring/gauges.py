"""The state of the whole installation, read at each scrape. Every replica gives the same figures."""

import logging
import os
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db import Error
from django.db.models import Q
from prometheus_client.core import GaugeMetricFamily

from casekeep import readiness
from cases.models import Attempt, Freeze
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Kind
from core import clock, jobs
from core.models import Heartbeat
from reconciliation.models import Connection
from reconciliation.queries.workbench import overdue, with_status
from retention.models import PrivacyRequest
from retention.rules.vocabulary import RequestStatus

logger = logging.getLogger(__name__)


class Gauges:
    def collect(self) -> Iterator[GaugeMetricFamily]:
        """Without the database its figures are left out, since a zero would clear their alerts as if all were well."""
        stored = _stored() if readiness.fault() is None else []
        yield _gauge("ready", "Whether this server could read the database, at its own schema.", bool(stored))
        yield _gauge("ledger_writable", "Whether this server may write to the erasure ledger.", _ledger_is_writable())
        yield from stored


def _stored() -> list[GaugeMetricFamily]:
    try:
        with readiness.impatient():
            now = clock.now()
            return [*_jobs(now), *_effects(now), *_obstacles(now)]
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
    yield _gauges("job_idle_seconds", "Time since the job last ran.", "name", seconds)
    yield _gauges("job_late", "Whether the job has missed its runs.", "name", late)
    yield _gauges("job_backlog", "Rows that are due for the job.", "name", backlog)


def _effects(now: datetime) -> Iterator[GaugeMetricFamily]:
    """Imported history is nobody's emergency. Each status is counted apart, so that each count has its index."""
    writes = Attempt.objects.filter(kind=Kind.WRITE, imported=False)
    each = {status.value: writes.filter(with_status(status, now)) for status in sorted(UNSETTLED)}
    late = sum(each[status].filter(overdue(now)).count() for status in each if status != AttemptStatus.DISPUTED)
    yield _gauges("effects_unsettled", "Unsettled writes.", "status", {key: rows.count() for key, rows in each.items()})
    yield _gauge("effects_overdue", "Undisputed writes that are past their time to settle.", late)


def _obstacles(now: datetime) -> Iterator[GaugeMetricFamily]:
    unanswered = PrivacyRequest.objects.filter(status__in=[RequestStatus.OPEN, RequestStatus.RUNNING], due_at__lte=now)
    yield _gauge("privacy_requests_overdue", "Privacy requests that are past their deadline.", unanswered.count())
    in_force, everywhere = Freeze.objects.filter(lifted_at=None), Q(destination=None)
    scopes = {"all": in_force.filter(everywhere).count(), "destination": in_force.exclude(everywhere).count()}
    yield _gauges("freezes", "Freezes of dispatch that are in force.", "scope", scopes)
    failing = Connection.objects.exclude(fault="").count()
    yield _gauge("connectors_failing", "Connectors whose last call failed.", failing)


def _ledger_is_writable() -> bool:
    """It is made by its first entry, along with any folders that it lacks."""
    path = Path(settings.ERASURE_LEDGER).absolute()
    nearest = next(each for each in (path, *path.parents) if os.access(each, os.F_OK))
    return nearest.is_dir() != (nearest == path) and os.access(nearest, os.W_OK)


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"casekeep_{name}", meaning, value=value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"casekeep_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
