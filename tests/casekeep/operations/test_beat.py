import json
import os
import subprocess
import sys

from core import jobs, schedule

# Beat, run by its usual command, ends as soon as it has sent each job once.
RUN_BEAT = """
import json, os, sys
from celery import signals
from celery.bin.celery import main
from django.apps import apps
from core.schedule import INTERVALS

sent = set()

@signals.after_task_publish.connect
def note(body, **_):
    sent.add(body[0][0])
    if len(sent) == len(INTERVALS):
        print(json.dumps([sorted(sent), apps.ready]), file=sys.__stdout__, flush=True)
        os._exit(0)

sys.argv = ["celery", "--quiet", "--app=casekeep.celery", "beat", "--scheduler=celery.beat:Scheduler"]
main()
"""


def test_beat_sends_every_job_at_once_and_loads_no_app():
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    ran = subprocess.run([sys.executable, "-c", RUN_BEAT], env=environment, capture_output=True, text=True, timeout=120)
    assert ran.returncode == 0, ran.stderr
    assert json.loads(ran.stdout) == [sorted({*jobs.registered(), *schedule.OPTIONAL}), False]


def test_a_worker_drops_the_tick_of_a_job_that_is_not_set_up(django_assert_num_queries, db):
    assert "backups" not in jobs.registered()
    with django_assert_num_queries(0):
        jobs.run_time_slice("backups")
