"""The short soak, and then outages of PostgreSQL and Redis, all on one installation."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from casekeep_client import Client, Unavailable
from core.db.postgres.base import SILENCE_SECONDS
from tests.drills.soak.balancer import WRITES
from tests.drills.soak.fleet import WEBS, Fleet
from tests.drills.soak.plan import Plan
from tests.drills.soak.run import VICTIMS, Soak
from tests.journeys.replay import ok
from tests.support.instance import eventually, instances
from tests.support.ledger import running_ledger

WAITING = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND now() - query_start > %s * interval '1 s'"
TOOL_CALL = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_cases", "arguments": {}}}


@pytest.fixture(scope="module")
def fleet(migrated_home):
    with (
        instances(Path(tempfile.mkdtemp(prefix="casekeep-test-")), migrated_home) as make,
        Fleet(make(), connect_timeout=2).running() as fleet,
    ):
        fleet.instance.url = fleet.url(WEBS[0])
        yield fleet


class Refund:
    """A case whose one effect is ready to be dispatched."""

    def __init__(self, fleet, name, destination="shop"):
        self.fleet, self.name, self.api = fleet, name, fleet.instance.api(fleet.tokens["agent"])
        admin = fleet.instance.api(fleet.tokens["admin"])
        ok(admin.put("/workflows/outage", json={"actions": {"refund": {"approvals": 0}}}))
        task = {"workflow": "outage", "objective": "Refund.", "outcomes": [{"key": "refund", "description": "Pay."}]}
        self.case = ok(self.api.post("/cases", json=task))["id"]
        self.lease = {"lease": ok(self.api.post(f"/cases/{self.case}/resume", json={}))["lease"]["token"]}
        effect = {"outcome": "refund", "action": "refund", "subject": name, "destination": destination}
        self.proposal = ok(self.api.post(f"/cases/{self.case}/proposals", json=self.lease | effect))["id"]

    def dispatch(self):
        headers = {"Idempotency-Key": self.name}
        return self.api.post(f"/proposals/{self.proposal}/dispatch", json=self.lease, headers=headers)

    def attempts(self):
        return self.fleet.instance.sql("SELECT status FROM cases_attempt WHERE case_id = %s", [self.case])

    @contextmanager
    def held_up(self, seconds=0):
        """Gives the future of a dispatch that has waited that long, inside its transaction, for the case's lock."""
        with ThreadPoolExecutor(1) as pool:
            session = self.fleet.instance.connect()
            try:
                session.execute("SELECT 1 FROM cases_case WHERE id = %s FOR UPDATE", [self.case])
                answer = pool.submit(self.dispatch)
                eventually(lambda: self.fleet.instance.sql(WAITING, [seconds]), "the dispatch to wait")
                yield answer
            finally:
                session.close()


@contextmanager
def surviving(fleet):
    """At the end all runs again, and no process of Casekeep's has been restarted."""
    names = [*WEBS, "worker-1", "worker-2", "beat"]
    for web in WEBS:
        fleet.wait_for(web)
    before = [fleet.tree(name) for name in names]
    try:
        yield
    finally:
        fleet.restart()
    eventually(lambda: fleet.instance.api(fleet.tokens["agent"]).get("/cases").is_success, "the API to recover")
    [(now,)] = fleet.instance.sql("SELECT now()")
    ran = "SELECT 1 FROM core_heartbeat WHERE job = 'reconciliation' AND ran_at > %s"
    eventually(lambda: fleet.instance.sql(ran, [now]), "a job to run")
    assert [fleet.tree(name) for name in names] == before


def assert_unavailable(response):
    assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
    assert response.json()["code"] == "unavailable"


@pytest.mark.long
def test_nothing_is_lost_or_doubled_while_every_kind_of_process_is_killed(fleet, tmp_path):
    with running_ledger(tmp_path / "ledger.sqlite", "tests.drills.soak.destination") as ledger:
        figures = Soak(fleet, ledger, Plan(effects=60, send_seconds=4, settle_seconds=4)).run()

    assert not any(figures["wrongs"].values()), figures
    assert figures["run"]["ledger_entries"] == 60
    assert figures["kills"].keys() >= set(VICTIMS)
    assert figures["acknowledged"].keys() == WRITES.keys()
    assert figures["requests"].keys() >= {"503", "failed_over"}


def test_with_postgres_stopped_all_is_refused_and_the_guard_starts_nothing(fleet):
    refund, paid, url = Refund(fleet, "stopped"), [], fleet.instance.url
    with Client(url, fleet.tokens["agent"], retry_for=0) as client, client.case(id=refund.case) as case:
        with surviving(fleet):
            fleet.stop_postgres()
            assert_unavailable(refund.dispatch())
            assert_unavailable(refund.api.get(f"/cases/{refund.case}"))
            assert_unavailable(refund.api.post(f"{url}/mcp", json=TOOL_CALL))
            assert_unavailable(httpx.post(f"{url}/api/v1/callbacks/shop", json={}, trust_env=False))
            for path in ("/inbox/", "/admin/", "/accounts/login/"):
                page = fleet.instance.get(path, headers={"Cookie": f"sessionid={'a' * 32}"})
                assert (page.status_code, page.headers["Retry-After"]) == (503, "2")
                assert "Its database did not answer" in page.text
            with pytest.raises(Unavailable):
                case.finish("refund", paid.append)
        assert paid == refund.attempts() == []
        assert case.finish("refund", paid.append).called


def test_a_dispatch_during_which_postgres_is_killed_gives_no_permission(fleet):
    refund = Refund(fleet, "killed")
    with surviving(fleet), refund.held_up() as answer:
        fleet.kill("postgres")
        assert_unavailable(answer.result())

    assert refund.attempts() == []
    assert ok(refund.dispatch())["may_send"]


def test_a_slow_postgres_is_waited_for_and_a_frozen_one_is_not(fleet):
    refund = Refund(fleet, "frozen")
    with surviving(fleet), refund.held_up(SILENCE_SECONDS + 0.5) as answer:
        assert not answer.done()
        with fleet.frozen("postgres"), ThreadPoolExecutor(12) as pool:
            # More than the server has threads.
            for response in [*pool.map(refund.api.get, ["/cases"] * 12), answer.result()]:
                assert_unavailable(response)

    assert refund.attempts() == []
    assert ok(refund.dispatch())["may_send"]


def test_without_redis_the_api_works_and_jobs_catch_up_afterwards(fleet, tmp_path):
    admin = fleet.instance.api(fleet.tokens["admin"])
    missed = "Couldn't apply scheduled task"
    before = fleet.instance.log("beat").count(missed)
    with running_ledger(tmp_path / "ledger.sqlite") as ledger:
        connector = {"type": "http", "send": {"url": f"{ledger.url}/effects"}}
        ok(admin.put("/destinations/bank", json={"brokered": True, "send_seconds": 600, "connector": connector}))
        with surviving(fleet):
            with fleet.frozen("redis"):
                refunds = [Refund(fleet, "redis frozen", "bank")]
                ok(refunds[0].dispatch())
            fleet.kill("redis")
            refunds.append(Refund(fleet, "redis dead", "bank"))
            ok(refunds[1].dispatch())
            eventually(lambda: fleet.instance.log("beat").count(missed) > before, "beat to miss a tick")
        eventually(lambda: all(refund.attempts() == [("acknowledged",)] for refund in refunds), "the sends")

        assert sorted(entry["effect"]["subject"] for entry in ledger.entries()) == ["redis dead", "redis frozen"]
