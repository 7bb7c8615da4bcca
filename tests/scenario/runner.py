"""Running a driver. One process imports it, which takes seconds, and then forks for each run, which takes none."""

import gc
import json
import os
import signal
import subprocess
import sys
import traceback
from contextlib import contextmanager, suppress
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

import psutil

from tests.scenario.driver import Report, Task

CHECKOUT = Path(__file__).resolve().parents[2]
DRIVERS = ["gateway", "langchain", "openai_agents", "pydantic_ai", "typescript"]
TIMEOUT_SECONDS = 180


class Runner:
    """The test's end."""

    def __init__(self, process, folder):
        self.process, self.folder = process, folder

    def run(self, task, environment):
        """The run's report, or None if it ended by SIGKILL."""
        report = self.folder / "report.json"
        report.unlink(missing_ok=True)
        print(json.dumps([asdict(task), environment]), file=self.process.stdin, flush=True)
        status = self.process.stdout.readline().strip()
        if status == str(-signal.SIGKILL):
            return None
        assert status == "0", f"The run ended with {status!r}.\n{(self.folder / 'output').read_text()[-6000:]}"
        return Report(**json.loads(report.read_text()))

    def kill(self):
        """SIGKILL the run's process group at one stroke, and then anything that has left the group."""
        for run in psutil.Process(self.process.pid).children():
            descendants = run.children(recursive=True)
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
            for process in descendants:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


@contextmanager
def running_driver(name, folder):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [CHECKOUT, CHECKOUT / "client"]))}
    command = [sys.executable, "-m", __name__, name, folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        (folder / "output").open("a") as output,
        subprocess.Popen(command, cwd=CHECKOUT, env=environment, stderr=output, **pipes) as process,
    ):
        runner = Runner(process, folder)
        try:
            yield runner
        finally:
            with suppress(psutil.NoSuchProcess):
                runner.kill()
            process.kill()


def serve(name, folder):
    # The pipes to the test are not the driver's to use.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    gc.disable()
    driver = import_module(f"tests.scenario.drivers.{name}")
    # Every run would otherwise load the certificates for itself.
    import_module("casekeep_client.connections")._certificates()
    for task, environment in map(json.loads, requests):
        if not (child := os.fork()):
            os._exit(live(driver, Task(**task), environment, folder / "report.json"))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=replies, flush=True)


def live(driver, task, environment, report):
    """One run, in the child. It returns the exit status."""
    try:
        os.setsid()
        signal.alarm(TIMEOUT_SECONDS)
        os.environ.update(environment)
        report.write_text(json.dumps(asdict(driver.run(task))))
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


if __name__ == "__main__":
    serve(sys.argv[1], Path(sys.argv[2]))
