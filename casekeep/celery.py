"""The Celery app. Each app's `tasks` module registers its jobs with `core.jobs`, which beat's schedule follows."""

import os
from typing import Any

from celery import Celery
from celery.signals import beat_init

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "casekeep.settings")

# Celery lets these outrank its settings, and they may be set for another project.
for name in ("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL", "CELERY_RESULT_BACKEND"):
    os.environ.pop(name, None)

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
