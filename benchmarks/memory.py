"""The peak memory of each command that moves much data, at ten times the usual size of each."""

import json
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks import bulk_cases
from benchmarks.calls import WORDS
from benchmarks.pages import database_of, sample_database
from benchmarks.peaks import Peak
from tests.casekeep.integrations.transcripts.samples import chat_step, user
from tests.drills.faults.erasure import ErasureDrill
from tests.drills.faults.running import throw_away_instance
from tests.journeys.replay import ok

CASES, DESCENDANTS = 100_000, 100_000
TRANSCRIPT_BYTES, CALLS_IN_A_RUN = 42_000_000, 8
CHECKPOINTS, CHECKPOINT_BYTES = 5000, 4096
IDLE_SECONDS = 3


def measure():
    """Megabytes, by name. Nothing here is timed, so two installations work at once."""
    with throw_away_instance() as large, ThreadPoolExecutor() as pool:
        backups = pool.submit(_backup_and_restore, large, CASES)
        # With no worker, since each imported run would wake it.
        with throw_away_instance() as bare, database_of(bare):
            peaks = _transcripts(bare, TRANSCRIPT_BYTES) | _case_file(bare, CHECKPOINTS)
        with throw_away_instance() as running:
            peaks |= _idle(running.start()) | _access_package(running, DESCENDANTS)
        return peaks | backups.result()


def _idle(instance):
    time.sleep(IDLE_SECONDS)
    services = {"web": "gunicorn", "worker": "worker", "beat": "beat"}
    return {f"idle {name}": Peak(instance.child(word).pid).sample() for name, word in services.items()}


def _backup_and_restore(instance, cases):
    file = instance.home.with_name("backup.zip")
    with sample_database(instance) as database:
        bulk_cases.multiply(database, cases)
        peaks = _command_peak(instance, "backup", file) | _command_peak(instance, "restore", file)
        assert instance.sql("SELECT count(*) FROM cases_case")[0][0] > 0.9 * cases
    return peaks


def _transcripts(instance, size):
    """One JSON array, which unlike JSON Lines cannot be read a line at a time."""
    file, rng, runs = instance.home.with_name("transcripts.json"), random.Random(1), 0
    with file.open("w") as text:
        while text.tell() < size:
            text.write(("," if runs else "[") + json.dumps(_transcript(runs, rng), indent=2))
            runs += 1
        text.write("]")
    peak = _command_peak(instance, "import_transcripts", file, "--workflow=support")
    assert instance.sql("SELECT count(*) FROM cases_case WHERE origin = 'transcript'") == [(runs,)]
    return peak


def _transcript(number, rng):
    def words(count):
        return " ".join(rng.choices(WORDS, k=count))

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
        peaks = _command_peak(instance, "export_case", case, stdout=output)
    with throw_away_instance() as other:
        return peaks | _command_peak(other, "import_case", file)


def _access_package(instance, records):
    drill = ErasureDrill(instance)
    drill.plant(records)
    request = drill.ask("access")
    ok(drill.privacy.post(f"{request}/execute", json={}))
    with Peak(instance.child("gunicorn").pid) as web:
        assert len(ok(drill.privacy.get(f"{request}/package"))["records"]) > records
    return {"access package": web.megabytes}


def _command_peak(instance, name, *arguments, stdout=subprocess.DEVNULL):
    process = instance.spawn(name, *arguments, stdout=stdout)
    with Peak(process.pid) as peak:
        _, errors = process.communicate()
    assert process.returncode == 0, errors
    return {name: peak.megabytes}
