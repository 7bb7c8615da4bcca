"""Discovery of few records and ten times as many, and of hostile text. `python -m benchmarks.discovery` runs it."""

import json
import random
import time

import psutil

from benchmarks.calls import WORDS
from benchmarks.pages import database_of
from benchmarks.report import Report
from retention.rules.mentions import find
from tests.drills.faults.running import throw_away_instance

SMALL, ROUNDS, HOSTILE_LENGTH = 1000, 3, 20_000
HOSTILE = ["a", "a@", "a.", "a'", "@a.", "1", "1 ", "+1 ", "(", "\\", "&#1", "DE89 ", "4111 ", "\u0301\u0316"]
HOSTILE += ["tel 1234567,", "12 34 56 78 90 12 34 56 78,"]
# PostgreSQL puts off search index work until 4 MB of it waits. A small run would otherwise never pay for its share.
FLUSH = "SELECT gin_clean_pending_list('record_search')"


def compare(report, *, small=SMALL):
    with throw_away_instance() as instance, database_of(instance):
        command = f"from benchmarks.discovery import time_scans; time_scans({small})"
        seconds = json.loads(instance.run("shell", "--no-imports", "--command", command).stdout.splitlines()[-1])
    report.compare("discovery_at_10x", seconds["large"], seconds["small"], "s")


def compare_hostile(report):
    """Processor time for each text at two lengths. The one that grows most is reported."""
    pairs = [[_processor_seconds(unit, HOSTILE_LENGTH * times) for times in (10, 1)] for unit in HOSTILE]
    report.compare("hostile_text_at_10x", *([each] for each in max(pairs, key=lambda pair: pair[0] / pair[1])))
    report.compare("slowest_hostile_text_at_10x", *([each] for each in max(pairs)))


def time_scans(small):
    """Processor time of the job and of its PostgreSQL backend, inside the installation. Each run starts empty."""
    from django.db import connection

    from core import jobs
    from retention.models import Mention

    seconds, job = {"small": [], "large": []}, jobs.registered()["discovery"]
    for _ in range(ROUNDS):
        for name, count in (("small", small), ("large", 10 * small)):
            with connection.cursor() as cursor:
                cursor.execute("TRUNCATE retention_folder CASCADE")
                _write(count)
                cursor.execute("ANALYZE retention_record")
                cursor.execute(FLUSH)
            backend = psutil.Process(connection.connection.info.backend_pid)
            began = time.process_time() + sum(backend.cpu_times()[:2])
            job.drain()
            connection.cursor().execute(FLUSH)
            seconds[name].append(time.process_time() + sum(backend.cpu_times()[:2]) - began)
            assert Mention.objects.filter(certain=True).count() == count // 5 * 2
    print(json.dumps(seconds))


def _write(count):
    """Notes of about 500 bytes, each with an order's number. One in five has an address and a phone number."""
    from django.db import transaction

    from core.db import clock
    from retention.actions.store import Writer
    from retention.models import Folder

    rng = random.Random(1)
    with transaction.atomic():
        writer = Writer(Folder.objects.create(), None, clock.now())
        for number in range(count):
            contact = "" if number % 5 else f" Ask customer{number}@example.com, or +1 415 {2000000 + number}."
            writer.now = clock.now()
            writer.write("note", f"Order {4000000000 + number}: {' '.join(rng.choices(WORDS, k=70))}.{contact}")


def _processor_seconds(unit, length):
    text, samples = unit * (length // len(unit)), []
    for _ in range(ROUNDS):
        began = time.process_time()
        find(text, region="US")
        samples.append(time.process_time() - began)
    return min(samples)


if __name__ == "__main__":
    compare(report := Report())
    compare_hostile(report)
