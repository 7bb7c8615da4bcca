"""docker-compose.yml without Docker: what Compose makes of the file, run as plain processes on loopback.

Only host names, ports and mounted folders are changed. Each service has a /tmp of its own, as in a container.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
from django.conf import settings

from casekeep.operations.embedded import account, binaries, download
from casekeep.operations.embedded.home import Home
from tests.support.instance import CHECKOUT, TIMEOUT_SECONDS, eventually
from tests.support.ports import reserved_port

# The `postgres` image names a signal of its own.
STOP_SIGNALS = {"postgres": signal.SIGINT}


def conda_program(name, major):
    remedy = "Check that this machine reaches conda-forge"
    return download.programs(name, major, Home(settings.CASEKEEP_HOME), title=name, remedy=remedy) / name


def copy_project(folder):
    for name in ("docker-compose.yml", "deploy/postgres.sql", "scripts/make-env"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(CHECKOUT / name, folder / name)


def compose_config(folder):
    command = [conda_program("docker-compose", 5), "config", "--format=json"]
    return subprocess.run(command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True, check=False)


class Stack:
    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        self.reserved = [reserved_port() for _ in range(4)]
        *inside, self.public_port = (place.getsockname()[1] for place in self.reserved)
        self.ports = dict(zip(["5432", "6379", "8000"], map(str, inside), strict=True))
        self.public_url = f"https://localhost:{self.public_port}"
        folder.chmod(0o755)  # PostgreSQL may run as another user.
        copy_project(folder)
        subprocess.run([folder / "scripts/make-env", self.public_url], check=True, capture_output=True)
        result = compose_config(folder)
        assert (result.returncode, result.stderr) == (0, "")
        self.services = json.loads(result.stdout)["services"]
        self.postgres = binaries.postgres_folder(Home(settings.CASEKEEP_HOME))
        self.data = self.mount("postgres", "/var/lib/postgresql/data")
        self.web = httpx.Client(
            base_url=f"http://127.0.0.1:{self.ports['8000']}", trust_env=False, timeout=TIMEOUT_SECONDS
        )

    def mount(self, name, target):
        return self._mounts(name)[target]

    def _mounts(self, name):
        service = self.services[name]
        mounts = {each["target"]: self.folder / each["source"] for each in service.get("volumes", ())}
        mounts |= dict.fromkeys(service.get("tmpfs", ()), self.folder / f"{name}-tmp")
        for path in mounts.values():
            if not path.exists():
                path.mkdir()
        return mounts

    def _local(self, name, text):
        text = re.sub(r"@(postgres|redis):", "@127.0.0.1:", text.replace("$$", "$").replace("0.0.0.0", "127.0.0.1"))
        text = re.sub(r"\b(5432|6379|8000)\b", lambda port: self.ports[port[0]], text)
        for target, path in self._mounts(name).items():
            if text.startswith(target):
                return f"{path}{text.removeprefix(target)}"
        return text

    def environment(self, name):
        programs = os.pathsep.join([str(Path(sys.executable).parent), str(self.postgres), os.environ["PATH"]])
        machine = {"PATH": programs, "PYTHONPATH": str(CHECKOUT), "TMPDIR": self._local(name, "/tmp")}
        given = {key: self._local(name, value) for key, value in self.services[name]["environment"].items()}
        return machine | {"WEB_CONCURRENCY": "2"} | given

    def run(self, name, *command, check=True, **options):
        """As `docker compose run` would."""
        local, env = [self._local(name, str(each)) for each in command], self.environment(name)
        if local[0] == "casekeep":  # This checkout's, whichever is installed.
            local[:0] = [sys.executable, "-m"]
        result = subprocess.run(local, env=env, cwd="/", capture_output=True, text=True, check=False, **options)
        assert not (check and result.returncode), result.stderr
        return result

    def casekeep(self, *arguments):
        return self.run("migrate", "casekeep", *arguments, stdin=subprocess.DEVNULL).stdout.strip()

    def start(self, name):
        command = [self._local(name, each) for each in self.services[name]["command"]]
        with (self.folder / f"{name}.log").open("ab") as log:
            if name == "postgres":
                place = ["-D", self.data, "-k", self.data, "-h", "127.0.0.1", "-p", self.ports["5432"]]
                self.processes[name] = account.launch([self.postgres / command[0], *place, *command[1:]], output=log)
                self.processes[name].stdin.close()
            else:
                command += ["--bind", "127.0.0.1"] if name == "redis" else []
                streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
                self.processes[name] = subprocess.Popen(command, env=self.environment(name), cwd=self.folder, **streams)

    def create_database(self):
        """What the `postgres` image does with a new volume. It too asks for passwords over the network."""
        account.hand_over(self.data)
        options = self.environment("postgres")["POSTGRES_INITDB_ARGS"].split()
        options += ["--username=postgres", "--auth-local=trust", "--auth-host=scram-sha-256", "--no-sync"]
        initdb = account.launch([self.postgres / "initdb", "-D", self.data, *options])
        output, _ = initdb.communicate()
        assert initdb.returncode == 0, output
        self.start("postgres")
        self.await_health("postgres")
        self.psql("--file", self.mount("postgres", "/docker-entrypoint-initdb.d/casekeep.sql"))

    def psql(self, *arguments):
        superuser = [f"--host={self.data}", "--port=5432", "--username=postgres", "--set=ON_ERROR_STOP=1"]
        return self.run("postgres", "psql", "--no-psqlrc", "-At", *superuser, *arguments).stdout.strip()

    def is_healthy(self, name):
        form, *command = self.services[name]["healthcheck"]["test"]
        return self.run(name, *(["sh", "-c"] if form == "CMD-SHELL" else []), *command, check=False).returncode == 0

    def await_health(self, *names):
        def is_up(name):
            assert self.processes[name].poll() is None, self.log(name)
            return self.is_healthy(name) or time.sleep(0.3)

        for name in names:
            eventually(lambda name=name: is_up(name), f"{name} to be healthy")

    def stop(self, *names):
        """Gives their exit statuses."""
        stopping = [self.processes.pop(name) for name in names]
        for name, process in zip(names, stopping, strict=True):
            process.send_signal(STOP_SIGNALS.get(name, signal.SIGTERM))
        return [process.wait(TIMEOUT_SECONDS) for process in stopping]

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def lines(self, name):
        """Celery says that it is stopping on standard output, from its signal handler."""
        return [json.loads(line) for line in self.log(name).splitlines() if line and "Warm shutdown" not in line]

    def call(self, token, method, path, /, **body):
        """A call to the API, as a proxy passes it on."""
        headers = {"Authorization": f"Bearer {token}", "X-Forwarded-Proto": "https"}
        headers["X-Forwarded-Host"] = self.public_url.removeprefix("https://")
        return self.web.request(method, f"/api/v1{path}", json=body if method != "GET" else None, headers=headers)
