"""The `casekeep-gateway` command."""

import argparse
import asyncio
import logging
import math
import os
import shutil
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from casekeep_client.client import AsyncClient
from casekeep_client.gateway.host import StdioHost
from casekeep_client.gateway.relay import ServerEnded, serve
from casekeep_client.gateway.settings import Options, Settings, read_settings
from casekeep_client.gateway.upstream import Address

# A host waits for each call, so it is told of an outage soon.
RETRY_SECONDS = 3


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="casekeep-gateway",
        usage="%(prog)s --workflow W [OPTIONS] (--url URL | -- COMMAND...)",
        description="Stand before an MCP server, and take its writes through Casekeep.",
        epilog="It reads CASEKEEP_URL and CASEKEEP_TOKEN.",
    )
    add = parser.add_argument
    add("--workflow", required=True, metavar="W", help="the workflow whose policy applies; a tool's name is its action")
    add("--reference", metavar="R", help="work in the case with this reference; by default, one for each connection")
    add("--reads", nargs="+", action="extend", default=[], metavar="PATTERN", help="tools that only read, as 'get_*'")
    add("--wait", type=float, default=0, metavar="SECONDS", help="how long a call waits for a reviewer (default: 0)")
    add("--settings", type=Path, metavar="FILE", help="a YAML file that says what the tools' arguments mean")
    add("--destination", metavar="NAME", help="what Casekeep calls the server; by default, the name that it gives")
    add("--url", help="the server's Streamable HTTP address")
    add("--header", action="append", default=[], metavar="'NAME: VALUE'", help="sent to --url; $VARIABLES are expanded")
    add("command", nargs="*", help="the command that runs the server on stdio")
    return parser


def parse(arguments: Sequence[str] | None = None) -> tuple[AsyncClient, Options, Address]:
    """Read the command line, the environment and the settings file, or exit with what is wrong."""
    parser = _parser()
    given = parser.parse_args(arguments)
    try:
        if not math.isfinite(given.wait) or given.wait < 0:
            raise ValueError("--wait is a number of seconds, from 0 up.")
        for name in ("workflow", "reference", "destination"):
            if (value := getattr(given, name)) is not None and not value.strip():
                raise ValueError(f"--{name} is empty. Give it a value.")
        settings = read_settings(given.settings) if given.settings else Settings()
        settings = settings.model_copy(update={"reads": [*settings.reads, *given.reads]})
        options = Options(given.workflow, settings, given.reference, given.destination, given.wait)
        if not (os.environ.get("CASEKEEP_URL") and (token := os.environ.get("CASEKEEP_TOKEN", "").strip())):
            raise ValueError("Set CASEKEEP_URL and CASEKEEP_TOKEN, in the `env` of the host's entry for this server.")
        return AsyncClient(retry_for=RETRY_SECONDS), options, _address(given, token)
    except ValueError as error:
        parser.error(str(error))


def _address(given: argparse.Namespace, token: str) -> Address:
    if bool(given.url) == bool(given.command):
        raise ValueError("Name one server: give --url, or its command after --.")
    if given.url and not (urlsplit(given.url).scheme in ("http", "https") and urlsplit(given.url).hostname):
        raise ValueError("--url starts with http:// or https://, and a host.")
    if given.command and not shutil.which(given.command[0]):
        raise ValueError(f"There is no command `{given.command[0]}`. Give its whole path, or add its folder to PATH.")
    parts = [os.path.expandvars(header).partition(":") for header in given.header]
    if parts and not (given.url and all(name.strip() and colon for name, colon, _ in parts)):
        raise ValueError("--header goes with --url, and is written 'Name: value'.")
    headers = {name.strip(): value.strip() for name, _, value in parts}
    if any(token in text for text in (given.url or "", *given.command, *headers.values())):
        raise ValueError("The server must not get CASEKEEP_TOKEN. Take it out of its address, command and headers.")
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("CASEKEEP_") and token not in value
    }
    return Address(url=given.url, headers=headers, command=given.command, environment=environment)


async def _run(client: AsyncClient, options: Options, address: Address) -> None:
    async with client, address.connect() as streams:
        with suppress(ServerEnded):
            return await serve(StdioHost(), streams, address, client, options)
    sys.exit("casekeep-gateway: The MCP server has ended.")


def main() -> None:
    logging.basicConfig(format="casekeep-gateway: %(message)s")
    arguments = parse()
    # On SIGINT asyncio cancels the task, so that calls in flight are reported and the lease is given back.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with suppress(KeyboardInterrupt):
        asyncio.run(_run(*arguments))
