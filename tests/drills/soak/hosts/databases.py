"""A primary and a synchronous standby behind PgBouncer, set up from the files in deploy/."""

import configparser
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from casekeep.operations.embedded import account, binaries
from casekeep.operations.embedded.postgres import NAME, SETTINGS
from tests.support.instance import CHECKOUT, eventually

SERVERS, POOLER = ("database-1", "database-2"), "pooler"


class Databases:
    """It stands in for the private cluster. Where that is restarted, this promotes its standby.

    The home's database folder is a link to the primary's socket's, so that the judge reads it without the pooler.
    """

    def __init__(self, home, network):
        self.home, self.network = home, network
        self.primary, self.standby = SERVERS
        self.processes, self._password = {}, secrets.token_hex(16)
        self._programs = binaries.postgres_folder(home)

    def url(self, host, port):
        return f"postgresql://{NAME}:{self._password}@{self.network.addresses[host]}:{port}/{NAME}"

    @contextmanager
    def in_use(self):
        # Not in the home, which the servers' account may not enter.
        with tempfile.TemporaryDirectory(prefix="casekeep-databases-") as folder:
            self._folder = Path(folder)
            for host in SERVERS:
                (self._folder / host).mkdir()
            account.hand_over(self._folder)
            try:
                self._create_primary()
                self._add_standby()
                self._point_at_primary()
                self._start(POOLER, ["pgbouncer", self._folder / "pgbouncer.ini"])
                eventually(lambda: self._accepts(self.network.addresses[POOLER], 6432), "PgBouncer to start")
                yield
            finally:
                for host, process in self.processes.items():
                    process.send_signal(_stop_signal(host))
                    process.wait()

    def is_alive(self):
        return self.processes[self.primary].poll() is None

    def ensure_running(self):
        """Fail over as the manual says. The lost primary's host then gets the next standby."""
        self.primary, self.standby = self.standby, self.primary
        self.network.mend(self.primary)
        self._sql("SELECT pg_promote(wait => false)")
        eventually(lambda: self._sql("SELECT NOT pg_is_in_recovery()"), "the promotion")
        self._point_at_primary()
        self.processes[POOLER].send_signal(signal.SIGHUP)
        shutil.rmtree(self._data(self.standby))
        self.network.mend(self.standby)
        self._add_standby()

    def has_waiting_commit(self):
        return self._sql("SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep'")

    def promotions(self):
        """Each begins a timeline."""
        return int(self._sql("SELECT pg_walfile_name(pg_current_wal_lsn())")[:8], 16) - 1

    def _create_primary(self):
        data, socket = self._data(self.primary), self._folder / self.primary
        options = ["--username=postgres", "--auth-host=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8"]
        self._run(self.primary, "initdb", "-D", data, "--auth-local=trust", "--no-sync", *options)
        with (data / "pg_hba.conf").open("a") as rules:
            rules.write(f"host all {NAME} samenet scram-sha-256\nhost replication postgres samenet trust\n")
        self._start_server(self.primary)
        script = (CHECKOUT / "deploy/postgres.sql").read_bytes()
        self._run(self.primary, "psql", "--host", socket, "--username=postgres", "--set=ON_ERROR_STOP=1", input=script)

    def _add_standby(self):
        """It is copied while no standby is required, so that it requires none once it is promoted."""
        source = ["--host", self.network.addresses[self.primary], "--username=postgres", "--checkpoint=fast"]
        self._run(self.standby, "pg_basebackup", "-D", self._data(self.standby), "--write-recovery-conf", *source)
        self._start_server(self.standby)
        self._sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
        self._sql("SELECT pg_reload_conf()")
        in_step = "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'"
        eventually(lambda: self._sql(in_step), "the standby to be synchronous")

    def _point_at_primary(self):
        config, users = configparser.ConfigParser(), self._folder / "userlist.txt"
        config.read(CHECKOUT / "deploy/pgbouncer.ini")
        config["databases"][NAME] = f"host={self.network.addresses[self.primary]} port=5432"
        config["pgbouncer"].update(auth_file=str(users), unix_socket_dir="")
        with (self._folder / "pgbouncer.ini").open("w") as file:
            config.write(file)
        users.write_text(f'"{NAME}" "{self._password}"\n')
        self.home.database.unlink(missing_ok=True)
        self.home.database.symlink_to(self._folder / self.primary)

    def _start_server(self, host):
        # The log is kept, for the standby to catch up from after it has been copied.
        settings = SETTINGS | {"wal_keep_size": "256MB"}
        settings |= {"listen_addresses": self.network.addresses[host], "unix_socket_directories": self._folder / host}
        options = [f"--{name}={value}" for name, value in settings.items()]
        self._start(host, [self._programs / "postgres", "-D", self._data(host), *options])
        eventually(lambda: self._accepts(self._folder / host, 5432), f"{host} to start")

    def _data(self, host):
        return self._folder / host / "data"

    def _accepts(self, host, port):
        return psycopg.pq.PGconn.ping(f"host={host} port={port} user={NAME}".encode()) == psycopg.pq.Ping.OK

    def _sql(self, query):
        """The first value that the primary answers with, if any."""
        with psycopg.connect(f"host={self._folder / self.primary} port=5432 user=postgres", autocommit=True) as session:
            cursor = session.execute(query)
            return cursor.description and cursor.fetchone()[0]

    def _start(self, host, command):
        with self.home.log(host).open("ab") as log:
            options = {"stdout": log, "stderr": log, "cwd": "/", "start_new_session": True}
            self.processes[host] = subprocess.Popen(self._unprivileged(host, command), **options)

    def _run(self, host, program, *arguments, input=b""):
        command = self._unprivileged(host, [self._programs / program, *arguments])
        env = {"PATH": os.environ["PATH"], "POSTGRES_PASSWORD": self._password}
        subprocess.run(command, input=input, env=env, cwd="/", stdout=subprocess.DEVNULL, check=True)

    def _unprivileged(self, host, command):
        """Neither PostgreSQL nor PgBouncer runs as root. Each ends if this process is killed."""
        user = account.borrowed()
        switch = [f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}", "--clear-groups"]
        return self.network.on(host, ["setpriv", *switch, f"--pdeathsig={_stop_signal(host).name}", *command])


def _stop_signal(host):
    """A shell's background job ignores SIGQUIT, and so would PgBouncer, which sets no handler for it."""
    return signal.SIGKILL if host == POOLER else signal.SIGQUIT
