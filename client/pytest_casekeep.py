"""The pytest plugin, which gives a test the `casekeep` fixture.

pytest loads this in every project that has the client. So it stands outside the package, and imports nothing of it
until a test asks for the fixture. Nor does it need a recent pytest to load.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from casekeep_client.testing import Sandbox, SandboxProcess

_in_use: dict[pytest.Item, Sandbox] = {}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("casekeep_command", "the command that starts a private Casekeep", "args", ["casekeep-sandbox"])


@pytest.fixture(scope="session")
def casekeep_process(pytestconfig: pytest.Config) -> Iterator[SandboxProcess]:
    """The private server behind `casekeep`. Each test process has its own."""
    from casekeep_client.testing import SandboxError, SandboxProcess

    command = list(pytestconfig.getini("casekeep_command"))
    if pytestconfig.pluginmanager.has_plugin("cacheprovider"):
        command.append(f"--cache={pytestconfig.cache.mkdir('casekeep')}")
    with ExitStack() as stack:
        try:
            process = stack.enter_context(SandboxProcess(command))
        except SandboxError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        yield process


@pytest.fixture
def casekeep(
    casekeep_process: SandboxProcess, monkeypatch: pytest.MonkeyPatch, request: pytest.FixtureRequest
) -> Iterator[Sandbox]:
    """A real, private and empty Casekeep. CASEKEEP_URL and CASEKEEP_TOKEN point at it for the length of the test."""
    from casekeep_client.testing import Sandbox

    # A proxy cannot reach this machine's loopback. The name in small letters outranks the other.
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    monkeypatch.setenv("no_proxy", direct if direct == "*" else ",".join(filter(None, [direct, "127.0.0.1"])))
    with Sandbox(casekeep_process) as sandbox:
        monkeypatch.setenv("CASEKEEP_URL", sandbox.url)
        monkeypatch.setenv("CASEKEEP_TOKEN", sandbox.token)
        _in_use[request.node] = sandbox
        yield sandbox
        del _in_use[request.node]


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Runs after a test that has passed. If it meant to lose a response and lost none, it has proved nothing."""
    if item in _in_use and (left := _in_use[item].responses_to_lose()):
        write = f"no {left[0]!r}" if left[0] else "no write"
        pytest.fail(f"`lose_response` lost nothing: the agent reported {write} after it.", pytrace=False)
