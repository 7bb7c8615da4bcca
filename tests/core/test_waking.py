import socket

from celery import Celery

from casekeep.embedded.broker import REDIS_OPTIONS
from core import jobs


def test_with_redis_down_a_wake_up_is_tried_once_and_dropped(
    db, monkeypatch, caplog, django_capture_on_commit_callbacks
):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        app = Celery(broker=f"redis://127.0.0.1:{deaf.getsockname()[1]}", set_as_current=False)
        app.conf.broker_transport_options = REDIS_OPTIONS
        monkeypatch.setattr(jobs, "current_app", app)
        monkeypatch.setattr(jobs, "_broker_rests_until", 0)
        with django_capture_on_commit_callbacks(execute=True):
            for _ in range(20):
                jobs.wake("reconciliation")

    assert caplog.messages == ["Could not wake the reconciliation job: OperationalError"]
