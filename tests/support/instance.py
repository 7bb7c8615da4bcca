"""A real installation in a temporary home, driven from outside as its users drive it."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest

from casekeep.operations.embedded import locks
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.postgres import Cluster
from casekeep.sandbox.database import schema_fingerprint

CHECKOUT = Path(__file__).resolve().parents[2]
TIMEOUT_SECONDS = 120
TEMPLATES = Path(sys.prefix, "test-databases")
UNUSED_TEMPLATE_SECONDS = 24 * 60 * 60


def eventually(condition, what="the condition"):
    """Asks less often as the wait goes on: a query or a request takes CPU time from what is being waited for."""
    began = time.monotonic()
    while not condition():
        waited = time.monotonic() - began
        assert waited < TIMEOUT_SECONDS, f"gave up waiting for {what}"
        time.sleep(min(0.02 + waited / 5, 0.25))


class Instance:
    """`env` adds environment variables. `popen` holds further options for every process."""

    def __init__(self, home, *, program=None, env=None, **popen):
        self.home = Path(home)
        self.program = program or [sys.executable, CHECKOUT / "manage.py"]
        self.env = os.environ | {"CASEKEEP_HOME": str(home)} | (env or {})
        self.env.pop("DJANGO_SETTINGS_MODULE", None)
        self.popen = {"cwd": "/", "text": True} | popen
        self.process = self.url = self._output = None
        self._clients = []

    def spawn(self, *arguments, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*self.program, *map(str, arguments)]
        return subprocess.Popen(command, env=self.env, **(self.popen | pipes | options))

    def run(self, *arguments, check=True, input=""):
        """Run `casekeep ARGUMENTS`, and return the CompletedProcess."""
        result = subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self.env,
            input=input,
            capture_output=True,
            timeout=5 * TIMEOUT_SECONDS,
            check=False,
            **self.popen,
        )
        assert not (check and result.returncode), result.stderr
        return result

    def start(self, *arguments, port=0):
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = self.spawn("start", "--port", port, *arguments, stdout=self._output, stderr=subprocess.STDOUT)

        def address():
            return re.search(r"is running at (http://[\d.:]+)", self.output)

        eventually(lambda: address() or self.process.poll() is not None, "the address")
        assert address(), self.output
        self.url = address()[1]
        return self

    def stop(self):
        """Stop `start` if it is running, and return its exit status."""
        while self._clients:
            self._clients.pop().close()
        if self.process is None:
            return None
        self.process.terminate()
        return self.process.wait(TIMEOUT_SECONDS)

    @property
    def output(self):
        """What the last `start` has printed so far."""
        return os.pread(self._output.fileno(), 1 << 20, 0).decode()

    def log(self, name):
        return Home(self.home).log(name).read_text()

    def child(self, word):
        """The supervised process with that argument: "gunicorn", "worker" or "beat"."""
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                if child.status() != psutil.STATUS_ZOMBIE and word in child.cmdline():
                    return child
        return None

    def add_user(self, name, *roles, options=()):
        """Add a person, and return a token of theirs."""
        return self._with_token("add_user", name, *(f"--role={role}" for role in roles), *options)

    def add_agent(self, name, *options):
        """Add an agent, and return a token of its."""
        return self._with_token("add_agent", name, *options)

    def _with_token(self, command, name, *options):
        """Both commands in one process, since starting it takes far longer than they do."""
        calls = [f"call_command{arguments!r}" for arguments in ((command, name, *options), ("add_token", name))]
        script = "; ".join(["from django.core.management import call_command", *calls])
        return self.run("shell", "--no-imports", "--command", script).stdout.split()[-1]

    def add_token(self, name):
        return self.run("add_token", name).stdout.strip()

    def api(self, token):
        """An httpx client whose paths are relative to /api/v1."""
        client = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=60,
            trust_env=False,
        )
        self._clients.append(client)
        return client

    def get(self, path, **options):
        return httpx.get(self.url + path, timeout=60, trust_env=False, **options)

    def connect(self):
        database = Cluster(Home(self.home)).django_settings()
        return psycopg.connect(host=database["HOST"], user=database["USER"], port=5432)

    def sql(self, query, parameters=None):
        """Run a statement in the private database while it is up, and return its rows."""
        with self.connect() as session:
            cursor = session.execute(query, parameters)
            return cursor.fetchall() if cursor.description else []


@contextmanager
def instances(parent, template):
    made = []

    def make(name="home", *, migrated=True, **options):
        home = parent / name
        if migrated and not home.exists():
            shutil.copytree(template(), home)
        made.append(Instance(home, **options))
        return made[-1]

    try:
        yield make
    finally:
        for instance in made:
            instance.stop()
        shutil.rmtree(parent, ignore_errors=True)


@cache
def template_home():
    """A home that is migrated and no more. Every worker and later run copies it, until a migration changes."""
    template = TEMPLATES / f"home-{schema_fingerprint()}"
    TEMPLATES.mkdir(exist_ok=True)
    with locks.exclusive(template.with_suffix(".lock")):
        if not template.exists():
            remove_unused_templates()
            with tempfile.TemporaryDirectory(dir=TEMPLATES) as draft:
                Instance(Path(draft, "home")).run("migrate")
                Path(draft, "home").rename(template)
        template.touch()
    return template


def remove_unused_templates():
    for folder in TEMPLATES.glob("*-*/"):
        if folder.stat().st_mtime < time.time() - UNUSED_TEMPLATE_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def migrated_home():
    """A function that returns a home with a migrated database: copying it is quicker than migrating."""
    return template_home


@pytest.fixture
def make_instance(migrated_home):
    """Makes installations that are not started yet, and stops them after the test."""
    with instances(Path(tempfile.mkdtemp(prefix="casekeep-test-")), migrated_home) as make:
        yield make


@pytest.fixture
def instance(make_instance):
    """A running `casekeep start` of this test's own."""
    return make_instance().start()


@pytest.fixture(scope="module")
def shared_instance(migrated_home):
    """A running `casekeep start` that the tests of one module share."""
    with instances(Path(tempfile.mkdtemp(prefix="casekeep-test-")), migrated_home) as make:
        yield make().start()
