"""The installation that docs/deploying.md describes, with each web server and worker on a host of its own."""

import os
import shutil
import time
from contextlib import contextmanager

from casekeep.operations.backup.encryption import KeyPair
from casekeep.operations.embedded.supervisor import Service
from tests.drills.soak.fleet import WEBS, WORKERS, Fleet
from tests.drills.soak.hosts.databases import POOLER, SERVERS, Databases
from tests.support.instance import eventually

HOSTS = (*WEBS, *WORKERS, "beat", "redis", POOLER, *SERVERS)
PACKAGES = {"ip": "iproute2", "ss": "iproute2", "setpriv": "util-linux", "pgbouncer": "pgbouncer"}
# For how long the primary goes on without its standby. What it acknowledged meanwhile would be lost with it.
ALONE_SECONDS = 2


def lacking():
    """What this machine would need to run the hosts."""
    missing = [f"`{name}` (Debian's {package})" for name, package in PACKAGES.items() if not shutil.which(name)]
    return ["root, to make network namespaces", *missing] if os.geteuid() else missing


class Hosts(Fleet):
    """They share the secret key, the ledger file and the folder of backups. Each has its own home."""

    def __init__(self, instance, network):
        super().__init__(instance)
        self.network, self.cluster = network, Databases(self.home, network)
        self.addresses = {web: network.addresses[web] for web in WEBS}
        self.env |= {
            "DATABASE_URL": self.cluster.url(POOLER, 6432),
            "REDIS_URL": f"redis://{network.addresses['redis']}:6379/0",
            "CASEKEEP_PREPARE_STATEMENTS": "false",
            "CASEKEEP_SECRET_KEY": self.home.secret_key(),
            "CASEKEEP_LEDGER": str(self.home.folder("shared") / "ledger.jsonl"),
            "CASEKEEP_ALLOWED_HOSTS": ",".join(self.addresses.values()),
            "CASEKEEP_BACKUP_FOLDER": str(self.home.folder("shared/backups")),
            "CASEKEEP_BACKUP_RECIPIENTS": KeyPair.generate().public,
            "CASEKEEP_BACKUP_DAYS": "7",
            "CASEKEEP_SCRATCH_DATABASE_URL": self.cluster.url(self.cluster.primary, 5432),
        }
        instance.env |= self.env

    @contextmanager
    def running(self):
        """The schema is made through the pooler, and so is the first scheduled backup."""
        with super().running():
            outcome = "SELECT error FROM core_backupstate WHERE good_at IS NOT NULL OR error <> ''"
            eventually(lambda: self.instance.sql(outcome), "the scheduled backup")
            [(error,)] = self.instance.sql(outcome)
            assert not error, error
            yield self

    def kill(self, name):
        """The primary is lost with its host, so nobody is told, and with commits that its standby never got."""
        if name == "postgres":
            self.network.cut(self.cluster.standby)
            eventually(self.cluster.has_waiting_commit, "a commit to wait for the standby")
            time.sleep(ALONE_SECONDS)
            self.network.cut(self.cluster.primary)
        super().kill(name)

    def caller(self, address, port):
        hosts = [host for host in WORKERS if self.network.addresses[host] == address]
        return next((host for host in hosts if self.network.has_connection(host, f"sport = :{port}")), None)

    def _names(self):
        return [*super()._names(), "standby", POOLER]

    def _pid(self, name):
        if host := {"postgres": self.cluster.primary, "standby": self.cluster.standby, POOLER: POOLER}.get(name):
            return self.cluster.processes[host].pid
        return super()._pid(name)

    def _describe(self, stack):
        redis = ["redis-server", "--bind", self.network.addresses["redis"], "--protected-mode", "no", "--save", ""]
        for service in super()._describe(stack):
            home = ["env", f"CASEKEEP_HOME={self.home.path / 'homes' / service.name}"]
            command = redis if service.name == "redis" else [*home, *service.command]
            yield Service(service.name, self.network.on(service.name, command))
