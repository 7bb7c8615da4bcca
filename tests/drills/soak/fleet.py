"""An installation as plain processes: PostgreSQL, Redis, two web servers, two workers and beat."""

import json
import signal
import socket
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlencode

import psutil

from casekeep.operations.embedded import broker, services
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.postgres import NAME, Cluster
from casekeep.operations.embedded.supervisor import Service, Supervisor
from tests.support.instance import eventually

WEBS, WORKERS = ("web-1", "web-2"), ("worker-1", "worker-2")
ROLES = ("reviewer", "privacy", "admin")
ADD_ACTORS = f"""
from django.core.management import call_command
call_command("add_agent", "agent")
for role in {ROLES}:
    call_command("add_user", role, "--role", role)
for name in {("agent", *ROLES)}:
    call_command("add_token", name)
"""


class Fleet:
    """Nothing is restarted until `restart` is called."""

    def __init__(self, instance, *, connect_timeout=10):
        self.instance, self.home = instance, Home(instance.home)
        self.cluster, self.supervisor = Cluster(self.home), Supervisor(self.home)
        reach = {"host": self.cluster.django_settings()["HOST"], "connect_timeout": connect_timeout}
        self.env = {
            "DATABASE_URL": f"postgresql://{NAME}@/{NAME}?{urlencode(reach)}",
            "REDIS_URL": broker.choose(self.home).url,
            "WEB_CONCURRENCY": "1",
        }
        instance.env |= self.env
        self.addresses = dict.fromkeys(WEBS, services.LOOPBACK)
        self.ports, self.endings, self._cpu_of_the_dead = {}, [], 0

    @contextmanager
    def running(self):
        self.home.secret_key()
        with ExitStack() as stack:
            stack.enter_context(self.cluster.in_use())
            # This also migrates an empty database.
            printed = self.instance.run("shell", "--no-imports", "--command", ADD_ACTORS).stdout.split()
            self.tokens = dict(zip(("agent", *ROLES), printed[-len(ROLES) - 1 :], strict=True))
            self._services = list(self._describe(stack))
            stack.enter_context(self.supervisor.running(self._services))
            stack.callback(self._discard)
            for name in WEBS:
                self.wait_for(name)
            yield self

    def url(self, web):
        return f"http://{self.addresses[web]}:{self.ports[web]}"

    def tree(self, name):
        """The service's processes, the parent first. Empty if it is dead."""
        with suppress(psutil.NoSuchProcess, FileNotFoundError):
            parent = psutil.Process(self._pid(name))
            if parent.status() != psutil.STATUS_ZOMBIE:
                return [parent, *parent.children(recursive=True)]
        return []

    def kill(self, name):
        with self.frozen(name) as tree:
            self._cpu_of_the_dead += _cpu_seconds(tree)
            _signal(tree, signal.SIGKILL)
        eventually(lambda: not self.tree(name), f"{name} to die")

    @contextmanager
    def frozen(self, name):
        with suppress(psutil.NoSuchProcess):
            # The parent at once, since listing its children is slow, and it could make another meanwhile.
            psutil.Process(self._pid(name)).suspend()
        tree = self.tree(name)
        _signal(tree, signal.SIGSTOP)
        try:
            yield tree
        finally:
            _signal(tree, signal.SIGCONT)

    def stop_postgres(self):
        self.tree("postgres")[0].send_signal(signal.SIGINT)
        eventually(lambda: not self.cluster.is_alive(), "PostgreSQL to stop")

    def restart(self):
        """Start whatever has ended. `endings` gets a line for each."""

        def all_are_alive():
            self.endings += self.supervisor.tend(self.cluster)
            # A killed PostgreSQL counts as alive, and is not restarted, until its last backend has gone.
            return all(map(self.tree, self._names()))

        eventually(all_are_alive, "the restart")

    def wait_for(self, web):
        def answers():
            connection = HTTPConnection(self.addresses[web], self.ports[web], timeout=10)
            with closing(connection), suppress(OSError, HTTPException):
                connection.request("GET", "/healthz")
                return connection.getresponse().status == 200
            return False

        eventually(answers, f"{web} to answer")

    def caller(self, address, port):
        """The worker that has a connection open from there, if any."""
        ends = ((name, end) for name in WORKERS for top in self.tree(name)[:1] for end in top.net_connections("tcp"))
        return next((name for name, end in ends if end.laddr == (address, port)), None)

    def cpu_seconds(self):
        return self._cpu_of_the_dead + sum(_cpu_seconds(self.tree(name)) for name in self._names())

    def _names(self):
        return ["postgres", *(service.name for service in self._services)]

    def _discard(self):
        """They need no time to finish their work. PostgreSQL gets the signal that lets it free its shared memory."""
        for service in self._services:
            self.kill(service.name)
        _signal(self.tree("postgres")[:1], signal.SIGQUIT)

    def _pid(self, name):
        if name == "postgres":
            return int((self.home.database / "postmaster.pid").read_text().split()[0])
        return json.loads(self.home.roster.read_text())[[service.name for service in self._services].index(name)]

    def _describe(self, stack):
        """The commands are those of `casekeep start`."""
        env = ["env", "-u", "DJANGO_SETTINGS_MODULE", *(f"{name}={value}" for name, value in self.env.items())]
        for web, worker in zip(WEBS, WORKERS, strict=True):
            # Bound but not listening: the port stays ours, and refuses connections while its server is dead.
            place = stack.enter_context(socket.socket())
            place.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            place.bind((services.LOOPBACK, 0))
            self.ports[web] = place.getsockname()[1]
            commands = {service.name: service.command for service in services.services(self.home, place)}
            unbound = [word for word in commands["web"] if not word.startswith("--bind")]
            yield Service(web, [*env, *unbound, f"--bind={self.addresses[web]}:{self.ports[web]}"])
            yield Service(worker, [*env, *commands["worker"]])
        yield Service("beat", [*env, *commands["beat"]])
        yield Service("redis", commands["redis"])


def _signal(processes, number):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def _cpu_seconds(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
