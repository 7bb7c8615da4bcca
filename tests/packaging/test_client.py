"""The client as its users get it: alone, and with each extra, from a wheel and from a git URL."""

import shutil
import sys
import tomllib
import zipfile

import pytest
from uv import find_uv_bin

from tests.packaging.conftest import run
from tests.support.instance import CHECKOUT

PROJECT = tomllib.loads((CHECKOUT / "client/pyproject.toml").read_text())["project"]
# The module that each extra makes usable.
EXTRAS = {
    "gateway": "casekeep_client.gateway",
    "langchain": "casekeep_client.langchain",
    "langgraph": "casekeep_client.langgraph",
    "openai-agents": "casekeep_client.openai_agents",
    "pydantic-ai": "casekeep_client.pydantic_ai",
}
IMPORT_ALL = """
import importlib, pkgutil, sys
package = importlib.import_module(sys.argv[1])
for module in pkgutil.iter_modules(getattr(package, "__path__", []), f"{package.__name__}."):
    if module.name not in sys.argv[2:] and not module.name.endswith("__main__"):
        importlib.import_module(module.name)
"""


@pytest.fixture(scope="module")
def client_wheel(workshop):
    run(find_uv_bin(), "build", "--python", sys.executable, "--out-dir", workshop / "client", CHECKOUT / "client")
    return next((workshop / "client").glob("*.whl"))


@pytest.fixture(params=["wheel", "git"])
def source(request):
    if request.param == "wheel":
        return request.getfixturevalue("client_wheel").as_uri()
    return f"git+{request.getfixturevalue('repository').as_uri()}#subdirectory=client"


class Environment:
    def __init__(self, folder):
        self.folder, self.python = folder, folder / "bin/python"
        run(find_uv_bin(), "venv", "--python", sys.executable, folder)

    def pip(self, *arguments):
        return run(find_uv_bin(), "pip", *arguments, "--python", self.python, cwd=CHECKOUT).stdout

    def install(self, *requirements):
        self.pip("install", "--constraint=constraints.txt", *requirements)

    def run(self, program, *arguments, cwd="/"):
        return run(self.folder / "bin" / program, *arguments, cwd=cwd, env={"PATH": "/usr/bin:/bin"}).stdout


@pytest.fixture
def environment(tmp_path):
    yield Environment(tmp_path / "environment")
    shutil.rmtree(tmp_path / "environment")


def check_alone(environment, source):
    environment.install(f"casekeep-client @ {source}")
    assert "\nRequires: httpx\n" in environment.pip("show", "casekeep-client")
    environment.run("python", "-c", IMPORT_ALL, "casekeep_client", *EXTRAS.values())


def test_every_extra_is_tested():
    assert PROJECT["optional-dependencies"].keys() == EXTRAS.keys()


def test_the_wheel_needs_only_httpx_and_holds_only_the_client_and_its_plugin(environment, client_wheel):
    check_alone(environment, client_wheel.as_uri())
    names = {name.split("/")[0] for name in zipfile.ZipFile(client_wheel).namelist() if ".dist-info/" not in name}
    assert names == {"casekeep_client", "pytest_casekeep.py"}


@pytest.mark.long
def test_it_needs_only_httpx_from_a_git_url(environment, repository):
    check_alone(environment, f"git+{repository.as_uri()}#subdirectory=client")


@pytest.mark.long
@pytest.mark.parametrize("extra", EXTRAS)
def test_each_extra_brings_all_that_its_module_needs(environment, source, extra):
    environment.install(f"casekeep-client[{extra}] @ {source}")
    environment.run("python", "-c", IMPORT_ALL, EXTRAS[extra])
    if extra == "gateway":
        assert "--workflow" in environment.run("casekeep-gateway", "--help")


@pytest.mark.long
def test_installed_beside_the_server_the_plugin_needs_no_settings(environment, client_wheel, wheel, tmp_path):
    environment.install(client_wheel, wheel, "pytest")
    example = shutil.copy(CHECKOUT / "client/examples/test_refunds.py", tmp_path)
    assert "3 passed" in environment.run("pytest", example, cwd=tmp_path)
