"""The peak memory of each command that moves much data. A `scale` of 1 is ten times the usual size of each."""

import json
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psycopg

from benchmarks import crowd
from benchmarks.calls import WORDS
from benchmarks.pages import database_of, specimens_in
from benchmarks.peaks import Peak
from tests.drill.erasure import ErasureDrill
from tests.drill.running import throw_away_instance
from tests.journeys.replay import ok
from tests.transcripts.samples import chat_step, user

CASES, DESCENDANTS = 100_000, 100_000
TRANSCRIPT_BYTES, CALLS_IN_A_RUN = 42_000_000, 8
CHECKPOINTS, CHECKPOINT_BYTES = 5000, 4096
IDLE_SECONDS = 3


def measure(scale):
    """Megabytes, by name. Nothing here is timed, so two installations work at once."""
    with throw_away_instance() as crowded, ThreadPoolExecutor() as pool:
        backups = pool.submit(_backup_and_restore, crowded, round(CASES * scale))
        # With no worker, since each imported run would wake it.
        with throw_away_instance() as bare, database_of(bare):
            peaks = _transcripts(bare, TRANSCRIPT_BYTES * scale) | _case_file(bare, round(CHECKPOINTS * scale))
        with throw_away_instance() as running:
            peaks |= _idle(running.start()) | _access_package(running, round(DESCENDANTS * scale))
        return peaks | backups.result()


def _idle(instance):
    time.sleep(IDLE_SECONDS)
    services = {"web": "gunicorn", "worker": "worker", "beat": "beat"}
    return {f"idle {name}": Peak(instance.child(word).pid).sample() for name, word in services.items()}


def _backup_and_restore(instance, cases):
    file = instance.home.with_name("backup.zip")
    with specimens_in(instance) as database:
        crowd.multiply(partial(psycopg.connect, database), cases)
        peaks = _command(instance, "backup", file) | _command(instance, "restore", file)
        assert instance.sql("SELECT count(*) FROM cases_case")[0][0] > 0.9 * cases
    return peaks


def _transcripts(instance, size):
    """One JSON array, which unlike JSON Lines cannot be read a line at a time."""
    file, chance, runs = instance.home.with_name("transcripts.json"), random.Random(1), 0
    with file.open("w") as text:
        while text.tell() < size:
            text.write(("," if runs else "[") + json.dumps(_run(runs, chance), indent=2))
            runs += 1
        text.write("]")
    peak = _command(instance, "import_transcripts", file, "--workflow=support")
    assert instance.sql("SELECT count(*) FROM cases_case WHERE origin = 'transcript'") == [(runs,)]
    return peak


def _run(number, chance):
    def words(count):
        return " ".join(chance.choices(WORDS, k=count))

    messages = [{"role": "system", "content": words(1000)}]
    for call in range(CALLS_IN_A_RUN):
        tool, arguments = "get_order" if call % 4 else "refund_order", {"user_id": f"u{number}", "order": words(1)}
        messages += [user(words(40)), *chat_step(f"call-{call}", tool, arguments, json.dumps({"notes": words(300)}))]
        messages.append({"role": "assistant", "content": words(120)})
    return {"messages": messages}


def _case_file(instance, checkpoints):
    script = f"from benchmarks.long_case import make; make({checkpoints}, {CHECKPOINT_BYTES})"
    case = instance.run("shell", "--no-imports", "--command", script).stdout.strip()
    file = instance.home.with_name("case.json")
    with file.open("w") as output:
        peaks = _command(instance, "export_case", case, stdout=output)
    with throw_away_instance() as other:
        return peaks | _command(other, "import_case", file)


def _access_package(instance, records):
    drill = ErasureDrill(instance)
    drill.plant(records)
    request = drill.ask("access")
    ok(drill.privacy.post(f"{request}/execute", json={}))
    with Peak(instance.child("gunicorn").pid) as web:
        assert len(ok(drill.privacy.get(f"{request}/package"))["records"]) > records
    return {"access package": web.megabytes}


def _command(instance, name, *arguments, stdout=subprocess.DEVNULL):
    process = instance.spawn(name, *arguments, stdout=stdout)
    with Peak(process.pid) as peak:
        _, said = process.communicate()
    assert process.returncode == 0, said
    return {name: peak.megabytes}
