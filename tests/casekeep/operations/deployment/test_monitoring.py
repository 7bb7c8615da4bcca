import json
import logging
import re
import uuid

import psycopg
import pytest
import yaml
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from casekeep.operations.monitoring.gauges import GAUGES
from casekeep.operations.monitoring.logs import JsonFormatter
from cases.actions import outcomes
from tests.support.instance import CHECKOUT

TOKEN, MARKER = "a-token-for-prometheus", "walrus7"


@pytest.fixture
def scrape(db, settings):
    """Gives each sample's value, by the text that a query would select it with."""
    settings.METRICS_TOKEN = TOKEN

    def read():
        text = Client().get("/metricsz", headers={"Authorization": f"Bearer {TOKEN}"}).text
        assert MARKER not in text
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return {
            " ".join([each.name, *(f"{key}={value}" for key, value in sorted(each.labels.items()))]): each.value
            for each in samples
        }

    return read


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO, "casekeep")
    caplog.handler.setFormatter(JsonFormatter())
    return lambda: [json.loads(line) for line in caplog.text.splitlines()]


def test_metrics_need_their_own_token(world, client, settings):
    assert client.get("/metricsz", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = TOKEN
    for given in ("", "Bearer ", "Bearer é", f"Basic {TOKEN}", f"Bearer {world.admin.token}"):
        assert client.get("/metricsz", headers={"Authorization": given}).status_code == 401


def test_the_gauges_show_what_needs_a_person(world, scrape, settings, tmp_path):
    world.destination(MARKER, overdue_seconds=600)
    for number, result in enumerate(["no_response", "accepted", None]):
        world.open(objective=MARKER).sent(result, subject=f"{MARKER}-{number}", destination=MARKER)
    world.privacy.post("/privacy-requests", kind="access", subject=MARKER)
    world.admin.post("/freezes", reason=MARKER, destination=MARKER)
    world.run("expiry", "reconciliation")
    early = {
        "ready": 1,
        "ledger_writable": 1,
        "effects_unsettled status=in_flight": 1,
        "effects_unsettled status=acknowledged": 1,
        "effects_unsettled status=unknown": 1,
        "effects_unsettled status=disputed": 0,
        "effects_overdue": 0,
        "privacy_requests_overdue": 0,
        "freezes scope=all": 0,
        "freezes scope=destination": 1,
        "job_late name=expiry": 0,
        "job_backlog name=escalation": 0,
    }
    found = scrape()
    assert {name: found[f"casekeep_{name}"] for name in early} == early

    world.wait(days=40)
    settings.ERASURE_LEDGER = tmp_path
    found = scrape()
    assert {name: found[f"casekeep_{name}"] for name in early} == early | {
        "ledger_writable": 0,
        "effects_unsettled status=in_flight": 0,
        "effects_unsettled status=unknown": 2,
        "effects_overdue": 3,
        "privacy_requests_overdue": 1,
        "job_late name=expiry": 1,
        "job_backlog name=escalation": 3,
    }
    assert found["casekeep_job_idle_seconds name=expiry"] >= 40 * 86400


def test_odd_requests_make_no_new_series(scrape):
    def make_odd_requests():
        Client().get(f"/{MARKER}/{uuid.uuid4()}")
        Client().generic(f"{MARKER}{uuid.uuid4().hex}", f"/api/v1/workflows/{MARKER}-{uuid.uuid4()}")
        return scrape()

    before, after = make_odd_requests(), make_odd_requests()
    assert before.keys() == after.keys()
    unrouted = "casekeep_http_requests_total method=GET route=none status=404"
    assert after[unrouted] == before[unrouted] + 1


def test_the_alerts_and_the_manual_name_the_metrics_that_exist(world, scrape):
    world.open()
    world.run("expiry")
    served = scrape()
    names = {each.split()[0] for each in served}
    (group,) = yaml.safe_load((CHECKOUT / "deploy/alerts.yml").read_text())["groups"]
    for rule in group["rules"]:
        assert set(re.findall(r"casekeep_\w+", rule["expr"])) <= names, rule["alert"]
        for name, label, value in re.findall(r'(casekeep_\w+)\{(\w+)="(\w+)"', rule["expr"]):
            assert f"{name} {label}={value}" in served
    documented = set(re.findall(r"`(casekeep_\w+)", (CHECKOUT / "docs/monitoring.md").read_text()))
    documented |= {f"casekeep_{name}" for name in GAUGES}
    assert documented == {re.sub(r"_(bucket|count|sum)$", "", name) for name in names if "_created" not in name}


def test_a_server_is_ready_only_at_its_own_schema(db, client):
    recorder = MigrationRecorder(connection)
    recorder.record_applied("another_project", "0001_initial")
    assert client.get("/readyz").json() == {"status": "ok"}
    recorder.record_applied("cases", "9999_next_release")
    assert client.get("/readyz").json()["status"] == "schema_newer"
    recorder.record_unapplied("cases", "0001_initial")
    reply = client.get("/readyz")
    assert (reply.status_code, reply.json()["status"]) == (503, "schema_older")


def test_a_probe_does_not_wait_for_a_restore(db, client):
    place = connection.settings_dict
    with psycopg.connect(host=place["HOST"], user=place["USER"], dbname=place["NAME"]) as restore:
        restore.execute("LOCK TABLE django_migrations")
        assert client.get("/readyz").json()["status"] == "no_database"
    assert client.get("/readyz").status_code == 200


@pytest.mark.parametrize(("given", "kept"), [("ab" * 16, True), (str(uuid.UUID(int=7)), True), (MARKER, False)])
def test_a_proxys_request_id_is_kept_if_it_is_only_an_id(client, given, kept):
    returned = client.get("/healthz", headers={"X-Request-ID": given})["X-Request-ID"]
    assert returned == given if kept else re.fullmatch("[0-9a-f]{32}", returned)


def test_a_failure_is_logged_under_its_request_id_without_content(world, logged, monkeypatch):
    def fail(**arguments):
        raise ValueError(arguments["key"])

    case = world.open(MARKER)
    monkeypatch.setattr(outcomes, "complete_outcome", fail)
    reply = Client(raise_request_exception=False).post(
        f"/api/v1{case.path}/outcomes/{MARKER}/complete?q={MARKER}",
        {"lease": case.lease, "result": MARKER},
        "application/json",
        headers={"Authorization": f"Bearer {world.agent.token}"},
    )
    logging.getLogger("casekeep").warning("Afterwards")
    failure, request = (line for line in logged() if line.get("request_id") == reply["X-Request-ID"])
    assert "ValueError" in failure["exception"]
    assert (request["status"], request["case_id"]) == (500, case.id)
    assert MARKER not in str(logged())
