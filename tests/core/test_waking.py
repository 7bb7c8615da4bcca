import socket
import threading

from celery import Celery

from casekeep.operations.embedded.broker import REDIS_OPTIONS
from core import jobs
from core.waking import Waker


def finish(waker):
    waker._thread.shutdown()


def test_with_redis_down_a_wake_up_is_tried_once_and_dropped(caplog):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        app = Celery(broker=f"redis://127.0.0.1:{deaf.getsockname()[1]}", set_as_current=False)
        app.conf.broker_transport_options = REDIS_OPTIONS
        waker = Waker(lambda job: app.send_task(jobs.TASK, args=[job], retry=False))
        for job in ("reconciliation", "expiry"):
            waker.wake(job)
        finish(waker)

    assert caplog.messages == ["Could not wake the reconciliation job: OperationalError"]


def test_nobody_waits_for_a_slow_broker_and_their_wake_ups_go_as_one():
    sent, sending, answered = [], threading.Event(), threading.Event()

    def send(job):
        sending.set()
        answered.wait(60)
        sent.append(job)

    waker = Waker(send)
    waker.wake("expiry")
    sending.wait(60)
    for _ in range(20):
        waker.wake("expiry")
    assert sent == []

    answered.set()
    finish(waker)
    assert sent == ["expiry", "expiry"]
