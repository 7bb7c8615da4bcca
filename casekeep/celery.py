"""The Celery app. Each app's `tasks` module registers its steps with `core.jobs`. Beat follows `core.schedule`."""

import functools
import gc
import logging
import os
import time
from pathlib import Path
from typing import Any

from celery import Celery, signals
from django.conf import settings
from django.db import connection

from casekeep.operations import memory
from casekeep.operations.monitoring import logs, readiness
from core import frames, schedule

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "casekeep.settings")

# Celery lets these outrank its settings, and they may be set for another project.
for name in ("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL", "CELERY_RESULT_BACKEND"):
    os.environ.pop(name, None)

logger = logging.getLogger(__name__)


class App(Celery):
    @functools.cached_property
    def Beat(self) -> Any:
        from casekeep.operations.beat import Beat

        return self.subclass_with_self(Beat)


app = App("casekeep")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
app.autodiscover_tasks()


@signals.beat_init.connect
def schedule_jobs(sender: Any, **_: Any) -> None:
    for job, every in schedule.INTERVALS.items():
        # A tick that waited out its interval has been replaced by a newer one.
        options = {"expires": every.total_seconds()}
        # Due at once, so that pages do not call a job late for a whole interval after a start.
        timing = {"schedule": every, "last_run_at": app.now() - every}
        sender.scheduler.add(name=job, task=schedule.TASK, args=[job], options=options, **timing)
    logger.info("Beat has started.")


@signals.worker_init.connect
def wait_for_schema(**_: Any) -> None:
    """On the wrong schema, a job could send an effect and then fail to write that down."""
    said = None
    while fault := readiness.fault():
        if fault != said:
            logger.warning("The worker is waiting. %s", said := fault)
        connection.close()
        time.sleep(1)
    connection.close()


@signals.worker_ready.connect
def announce(**_: Any) -> None:
    logger.info("The worker has started.")


@signals.worker_shutdown.connect
@signals.worker_process_shutdown.connect
def finish_calls(**_: Any) -> None:
    from core import jobs

    jobs.finish_calls()


@signals.task_prerun.connect
def name_the_job(args: list[str], **_: Any) -> None:
    logs.working_on.set({"job": args[0]} if args else None)


@signals.worker_init.connect
def tune_memory(**_: Any) -> None:
    memory.return_large_blocks()
    frames.one_block_per_thread()
    # The code is loaded by now, and no later collection need go through it.
    gc.freeze()


@signals.task_postrun.connect
def free_memory(**_: Any) -> None:
    memory.collect_if_grown()


@signals.task_success.connect
@signals.after_task_publish.connect
def show_life(**_: Any) -> None:
    """Neither process has a port, so a health check looks at how old this file is."""
    if settings.ALIVE_FILE:
        Path(settings.ALIVE_FILE).touch()
