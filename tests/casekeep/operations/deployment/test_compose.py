import json
import re
import subprocess
import tomllib

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.casekeep.operations.deployment.stack import compose_config, copy_project
from tests.support.instance import CHECKOUT, eventually

MARKER = "walrus7"
OURS = ("web", "worker", "beat")


def make_env(folder, address="https://casekeep.example.com"):
    return subprocess.run([folder / "scripts/make-env", address], capture_output=True, text=True, check=False)


def test_compose_has_no_secret_until_one_is_made(tmp_path):
    copy_project(tmp_path)
    refusal = compose_config(tmp_path)
    assert refusal.returncode and "run scripts/make-env" in refusal.stderr
    for address in ("http://casekeep.example.com", "https://a b", "https://a\nB=c"):
        assert make_env(tmp_path, address).returncode

    assert make_env(tmp_path).returncode == 0
    secrets = (tmp_path / ".env").read_text()
    assert len(set(re.findall(r"=([0-9a-f]{64})\n", secrets))) == 4
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600
    assert make_env(tmp_path).returncode and (tmp_path / ".env").read_text() == secrets

    services = json.loads(compose_config(tmp_path).stdout)["services"]
    assert [(name, port["host_ip"]) for name in services for port in services[name].get("ports", ())] == [
        ("web", "127.0.0.1")
    ]
    for name in OURS:
        assert services[name]["depends_on"]["migrate"]["condition"] == "service_completed_successfully"


def test_the_image_is_not_root_and_is_built_from_the_wheels_sources_alone():
    assert re.findall(r"^USER (\d+)", (CHECKOUT / "Dockerfile").read_text(), re.MULTILINE) == ["10001"]
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    sources = project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
    rules = (CHECKOUT / ".dockerignore").read_text().splitlines()
    assert "*" in rules
    assert {rule[1:] for rule in rules if rule[0] == "!"} == {*sources, "pyproject.toml", "constraints.txt"}


def scraped(stack, name, **labels):
    token = stack.environment("web")["CASEKEEP_METRICS_TOKEN"]
    text = stack.web.get("/metricsz", headers={"Authorization": f"Bearer {token}"}).raise_for_status().text
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return [each.value for each in samples if each.name == name and labels.items() <= each.labels.items()]


@pytest.mark.long
def test_the_files_own_commands_run_casekeep(stack):
    """One story, since starting the services is most of its cost."""
    start_before_the_migration(stack)
    token = add_agent(stack)
    serve_as_behind_a_proxy(stack, token)
    count_across_processes(stack)
    outlive_redis_and_postgres(stack, token)

    assert stack.stop(*OURS) == [0, 0, 0]
    assert not list(stack.mount("web", "/tmp").glob("casekeep-metrics-*"))
    secrets = re.findall(r"=([0-9a-f]{64})\n", (stack.folder / ".env").read_text())
    for name in (*OURS, "postgres"):
        assert not [each for each in (MARKER, token, *secrets) if each in stack.log(name)], name
    for name in OURS:
        assert all(line.keys() >= {"time", "level", "message"} for line in stack.lines(name))


def start_before_the_migration(stack):
    for name in ("web", "worker"):
        stack.start(name)
    eventually(lambda: "casekeep migrate" in stack.log("worker") and "Listening" in stack.log("web"), "both to start")
    assert stack.web.get("/healthz").status_code == 200
    assert stack.web.get("/readyz").json()["status"] == "schema_older"
    assert not (stack.is_healthy("web") or stack.is_healthy("worker") or stack.is_healthy("beat"))
    stack.run("migrate", *stack.services["migrate"]["command"])
    stack.start("beat")
    stack.await_health(*OURS)


def add_agent(stack):
    """In one process. It also shows that the production settings get no warning."""
    script = """from django.core.management import call_command as run
run("check", "--deploy", "--fail-level=WARNING"); run("add_agent", "bot"); run("add_token", "bot")"""
    return stack.casekeep("shell", "--no-imports", "--command", script).split()[-1]


def serve_as_behind_a_proxy(stack, token):
    case = {"workflow": "refunds", "objective": MARKER, "outcomes": [{"key": "refund", "description": MARKER}]}
    opened = [stack.call(token, "POST", "/cases", **case).raise_for_status().json() for _ in range(2)]
    listed = stack.call(token, "GET", f"/cases?limit=1&q={MARKER}")
    assert listed.json()["next"].startswith(f"{stack.public_url}/api/v1/cases?")
    assert listed.headers["Strict-Transport-Security"].startswith("max-age=31536000")
    assert stack.web.get("/cases/").headers["Location"] == f"{stack.public_url}/cases/"

    read = stack.call(token, "GET", f"/cases/{opened[0]['id']}")
    (line,) = (each for each in stack.lines("web") if each.get("request_id") == read.headers["X-Request-ID"])
    assert (line["route"], line["status"], line["case_id"]) == ("/api/v1/cases/<uuid:case_id>", 200, opened[0]["id"])

    secure = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": stack.public_url.removeprefix("https://")}
    assert stack.web.get("/accounts/login/", headers=secure).headers["Set-Cookie"].endswith("Secure")
    refused = [
        stack.web.get(f"/{MARKER}", headers=secure | {"X-Request-ID": MARKER}),
        stack.web.post("/accounts/login/", headers=secure | {"Referer": f"https://example.com/?q={MARKER}"}),
        stack.web.get("/accounts/login/", headers=secure | {"X-Forwarded-Host": f"{MARKER}.example.com"}),
        stack.web.post("/mcp", headers=secure | {"Origin": f"https://{MARKER}.example.com"}),
        stack.web.get("/", headers={"Expect": MARKER}),
    ]
    assert [each.status_code for each in refused] == [404, 403, 400, 403, 417]
    assert stack.web.post("/mcp", headers=secure | {"Origin": stack.public_url}).status_code == 401

    stack.call(token, "POST", f"/cases/{opened[0]['id']}/resume").raise_for_status()
    stack.psql("--dbname=casekeep", "--command", "UPDATE cases_case SET lease_expires_at = now() WHERE lease_fence > 0")
    eventually(lambda: '"job": "reconciliation", "done": 1' in stack.log("worker"), "the worker to end the lease")


def count_across_processes(stack):
    def answered():
        return [line["pid"] for line in stack.lines("web") if line.get("status") == 301 and line["method"] == "HEAD"]

    def both_have_answered():
        httpx.request("HEAD", stack.web.base_url, trust_env=False, verify=False)
        return len(set(answered())) == 2

    eventually(lambda: any(both_have_answered() for _ in range(10)), "a request to each process")
    assert scraped(stack, "casekeep_http_requests_total", method="HEAD") == [len(answered())]


def outlive_redis_and_postgres(stack, token):
    stack.stop("redis")
    assert not stack.is_healthy("redis")
    assert stack.is_healthy("web")
    assert scraped(stack, "casekeep_freezes", scope="all") == [0]

    stack.stop("postgres")
    assert stack.web.get("/readyz").json()["status"] == "no_database"
    assert not stack.is_healthy("web")
    assert stack.call(token, "GET", f"/cases?q={MARKER}").status_code == 503
    assert (scraped(stack, "casekeep_ready"), scraped(stack, "casekeep_freezes")) == ([0], [])

    for name in ("postgres", "redis"):
        stack.start(name)
    stack.await_health("postgres", "redis", "web")
