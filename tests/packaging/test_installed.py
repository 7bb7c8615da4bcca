"""An installed Casekeep works with nothing from the checkout."""

import os
import re
import tempfile
import zipfile
from pathlib import Path

import pytest

from tests.support.instance import CHECKOUT, Instance

NOT_INHERITED = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "1"}


@pytest.fixture
def folder(ordinary_user):
    """The ordinary user's own, and closed to everybody else."""
    with tempfile.TemporaryDirectory(prefix="casekeep-test-") as name:
        os.chown(name, ordinary_user.get("user", -1), ordinary_user.get("group", -1))
        yield Path(name)


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file()}


def check_pages_are_styled(instance):
    page = instance.get("/", follow_redirects=True)
    assert 'type="password"' in page.text
    sheets = re.findall(r'href="(/static/[^"]+\.css[^"]*)"', page.text)
    assert sheets
    for path in sheets + re.findall(r'src="(/static/[^"]+)"', page.text):
        assert instance.get(path).status_code == 200, path
    assert instance.get(sheets[0]).headers["Content-Type"].startswith("text/css")


def check_a_case_reaches_a_verified_effect(instance):
    agent = instance.api(instance.add_agent("refund-bot"))
    reviewer = instance.api(instance.add_token("administrator"))

    def post(client, path, **body):
        reply = client.post(path, json=body)
        assert reply.is_success, reply.text
        return reply.json()

    outcomes = [{"key": "refund", "description": "Refund the order"}]
    case = post(agent, "/cases", workflow="refunds", objective="Refund order 1", outcomes=outcomes)["id"]
    lease = post(agent, f"/cases/{case}/resume")["lease"]["token"]
    effect = {"action": "refund", "subject": "order:1", "destination": "payments", "amount": "12.50", "currency": "EUR"}
    proposal = post(agent, f"/cases/{case}/proposals", lease=lease, outcome="refund", **effect)
    post(reviewer, f"/proposals/{proposal['id']}/approve", revision=proposal["revision"])
    attempt = post(agent, f"/proposals/{proposal['id']}/dispatch", lease=lease)
    assert attempt["may_send"]
    assert post(agent, f"/attempts/{attempt['id']}/report", result="accepted")["status"] == "acknowledged"
    verified = post(reviewer, f"/attempts/{attempt['id']}/verify", found=True, evidence="It is in the ledger.")
    assert (verified["status"], verified["basis"]) == ("succeeded", "person")
    assert agent.get(f"/cases/{case}").json()["outcomes"][0]["next"] == "done"


def check_installation(program, home, **user):
    environment = program[0].parents[1]
    before = files_in(environment)
    instance = Instance(home, program=program, env=NOT_INHERITED | {"HOME": str(home.parent)}, **user)
    try:
        instance.start()
        check_pages_are_styled(instance)
        check_a_case_reaches_a_verified_effect(instance)
    finally:
        assert instance.stop() == 0
    assert files_in(environment) == before
    assert list(home.parent.iterdir()) == [home]


def test_the_wheel_holds_only_the_packages_with_the_assets_inside(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    folders = {name.split("/")[0] for name in names if ".dist-info/" not in name}
    assert folders == {path.parent.name for path in CHECKOUT.glob("*/__init__.py")} - {"tests", "benchmarks"}
    assert any(name.startswith("casekeep/templates/") for name in names)
    assert any(name.startswith("casekeep/static/") for name in names)


def test_an_ordinary_user_runs_the_wheel(install, wheel, folder, ordinary_user):
    check_installation(install("from wheel", wheel.as_uri()), folder / "my home", **ordinary_user)


@pytest.mark.long
def test_it_runs_when_installed_from_a_git_url(install, repository, folder):
    check_installation(install("from git", f"git+{repository.as_uri()}"), folder / "home")
