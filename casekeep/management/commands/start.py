"""Database, migrations, web, worker and beat, on loopback and in the foreground."""

import os
import secrets
import socket
import time
from argparse import ArgumentParser, ArgumentTypeError
from contextlib import ExitStack, suppress
from typing import Any, NoReturn

from django.conf import settings
from django.core.management import call_command
from django.db import connections

from casekeep.demo import live
from casekeep.demo.marker import is_demo
from casekeep.operations import database
from casekeep.operations.embedded import reloading, services
from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.postgres import Cluster
from casekeep.operations.embedded.processes import wait_until
from casekeep.operations.embedded.supervisor import Service, Supervisor
from core import keyring
from core.actions.actors import Access, add_person
from core.management.base import ActionCommand
from core.models import Actor
from core.rules.roles import STAFF

TIMEOUT_SECONDS = 120
TICK_SECONDS = 0.25


class Command(ActionCommand):
    help = "Run Casekeep on this machine: database, web server, worker and beat. Ctrl-C stops them all."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="add made-up cases, and a sign-in for every role")
        parser.add_argument("--port", type=_port, default=8000, help="default 8000; 0 takes any free port")
        parser.add_argument(
            "--reload",
            action="store_true",
            help="for development: restart when code, a template or a static file changes",
        )

    def handle(self, *args: Any, demo: bool, port: int, reload: bool, **options: Any) -> None:
        supervisor = Supervisor(Home(settings.CASEKEEP_HOME))
        with (
            suppress(KeyboardInterrupt),
            supervisor.in_charge(),
            services.listen(port) as listener,
            database.available() as cluster,
        ):
            self._say(f"Starting Casekeep. Its home is {supervisor.home.path}")
            database.migrate()
            # Raises if a secret key is missing.
            keyring.secrets()
            if demo:
                call_command("seed_demo", stdout=self.stdout)
            else:
                self._explain_sign_in()
            with ExitStack() as stack:
                companions = stack.enter_context(live.companions(supervisor.home)) if is_demo() else []
                connections.close_all()
                self._serve(supervisor, listener, cluster, companions, reload=reload)
        self._say("Casekeep has stopped.")

    def _explain_sign_in(self) -> None:
        if Actor.objects.filter(is_agent=False).exists():
            self._say("Sign in with your name and password. To reset one, run: casekeep changepassword NAME")
            return
        name = "administrator"
        while Actor.objects.filter(name__iexact=name).exists():
            name = f"administrator-{secrets.token_hex(2)}"
        password = secrets.token_hex(10)
        add_person(name=name, access=Access(roles=STAFF), password=password, by=None)
        self._say(f"\nSign in as the first administrator. The password is shown only now.\n\n  Name:     {name}")
        self._say(f"  Password: {password}")

    def _serve(
        self,
        supervisor: Supervisor,
        listener: socket.socket,
        cluster: Cluster | None,
        companions: list[Service],
        *,
        reload: bool,
    ) -> NoReturn:
        host, port = listener.getsockname()
        # The services inherit it.
        os.environ["CASEKEEP_PUBLIC_URL"] = settings.PUBLIC_URL or f"http://{host}:{port}"

        def is_up() -> bool:
            supervisor.require_alive()
            return services.answers(port)

        with supervisor.running([*services.services(supervisor.home, listener), *companions]):
            if not wait_until(is_up, TIMEOUT_SECONDS):
                raise CannotRun(f"The web server does not answer. See {supervisor.home.log('web')}.")
            supervisor.announce(f"http://{host}:{port}")
            self._say(f"\nCasekeep is running at http://{host}:{port}\nPress Ctrl-C to stop it.")
            changes = reloading.changes(reloading.source_folders(), every=TICK_SECONDS) if reload else None
            while True:
                if changes is None:
                    time.sleep(TICK_SECONDS)
                elif next(changes):
                    self._say("The source has changed. Reloading.")
                    supervisor.reload()
                for message in supervisor.tend(cluster):
                    self._say(message)

    def _say(self, text: str) -> None:
        self.stdout.write(text)
        self.stdout.flush()


def _port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise ArgumentTypeError("give a number from 0 to 65535")
    return int(text)
