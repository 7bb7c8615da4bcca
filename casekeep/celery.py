"""The Celery app. Each app's `tasks` module registers its jobs with `core.jobs`, which beat's schedule follows."""

import logging
import os
import time
from pathlib import Path
from typing import Any

from celery import Celery
from celery.signals import after_task_publish, beat_init, task_prerun, task_success, worker_init, worker_ready
from django.conf import settings
from django.db import connection

from casekeep import logs, readiness

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "casekeep.settings")

# Celery lets these outrank its settings, and they may be set for another project.
for name in ("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL", "CELERY_RESULT_BACKEND"):
    os.environ.pop(name, None)

logger = logging.getLogger(__name__)

app = Celery("casekeep")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
app.autodiscover_tasks()


@beat_init.connect
def schedule_jobs(sender: Any, **_: Any) -> None:
    from core import jobs

    for job in jobs.registered().values():
        # A tick that waited out its interval has been replaced by a newer one.
        options = {"expires": job.every.total_seconds()}
        # Due at once, so that pages do not call a job late for a whole interval after a start.
        timing = {"schedule": job.every, "last_run_at": app.now() - job.every}
        sender.scheduler.add(name=job.name, task=jobs.TASK, args=[job.name], options=options, **timing)
    logger.info("Beat has started.")


@worker_init.connect
def wait_for_schema(**_: Any) -> None:
    """On the wrong schema, a job could send an effect and then fail to write that down."""
    said = None
    while fault := readiness.fault():
        if fault != said:
            logger.warning("The worker is waiting. %s", said := fault)
        connection.close()
        time.sleep(1)
    connection.close()


@worker_ready.connect
def announce(**_: Any) -> None:
    logger.info("The worker has started.")


@task_prerun.connect
def name_the_job(args: list[str], **_: Any) -> None:
    logs.working_on.set({"job": args[0]} if args else None)


@task_success.connect
@after_task_publish.connect
def show_life(**_: Any) -> None:
    """Neither process has a port, so a health check looks at how old this file is."""
    if settings.ALIVE_FILE:
        Path(settings.ALIVE_FILE).touch()
