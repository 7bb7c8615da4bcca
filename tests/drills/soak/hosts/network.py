"""Hosts that are network namespaces, each with a link to one switch. Nothing joins them to the machine's network."""

import ctypes
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

# This process is on the host that has the switch, with the clients and the destination.
CLIENTS = "clients"
CLONE_NEWNET = 0x40000000


class Network:
    def __init__(self, hosts):
        self.addresses = {host: f"10.77.0.{number}" for number, host in enumerate([CLIENTS, *hosts], start=1)}

    @contextmanager
    def running(self):
        """Make the hosts, and move this thread onto `CLIENTS`, with every thread and process that it starts."""
        with ExitStack() as stack:
            for host, address in self.addresses.items():
                if subprocess.run(["ip", "netns", "add", _namespace(host)], check=False).returncode:
                    sys.exit("This machine does not let root make network namespaces. A container needs privileges.")
                stack.callback(_ip, "netns", "delete", _namespace(host))
                if host == CLIENTS:
                    _ip_on(host, "link add eth0 type bridge")
                else:
                    _ip_on(CLIENTS, f"link add {host} type veth peer name eth0 netns {_namespace(host)}")
                    _ip_on(CLIENTS, f"link set {host} master eth0 up")
                for command in (f"address add {address}/24 dev eth0", "link set eth0 up", "link set lo up"):
                    _ip_on(host, command)
            with Path("/run/netns", _namespace(CLIENTS)).open() as clients:
                if ctypes.CDLL(None, use_errno=True).setns(clients.fileno(), CLONE_NEWNET):
                    raise OSError(ctypes.get_errno(), "The clients' namespace could not be entered")
            yield self

    def on(self, host, command):
        """The command that runs `command` on the host, as the same process."""
        return ["ip", "netns", "exec", _namespace(host), *map(str, command)]

    def cut(self, host):
        """Packets to and from the host vanish, and no connection is told."""
        _ip_on(CLIENTS, f"link set {host} nomaster")

    def mend(self, host):
        _ip_on(CLIENTS, f"link set {host} master eth0")

    def has_connection(self, host, matching):
        """Whether the host takes one of its connections to be open. `matching` is a filter for `ss`."""
        return bool(subprocess.check_output(self.on(host, ["ss", "-Htn", "state", "established", matching])).strip())


def _namespace(host):
    return f"casekeep-soak-{os.getpid()}-{host}"


def _ip_on(host, command):
    _ip("-netns", _namespace(host), *command.split())


def _ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)
