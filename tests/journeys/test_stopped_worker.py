import re

import httpx
import pytest
from playwright.sync_api import expect

from core import jobs
from tests.support.instance import eventually
from tests.support.ledger import running_ledger
from tests.support.pages import sign_in
from tests.support.world import REFUND

AT_WORK = """
SELECT 1 FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
AND (state <> 'idle' OR state_change > clock_timestamp() - interval '0.3 seconds')
"""


def post(caller, path, **body):
    return caller.post(path, json=body).raise_for_status().json()


def stop_between_runs(instance, worker):
    """Stopped in the middle of one, it would hold locks that this test needs."""
    worker.suspend()
    if instance.sql(AT_WORK):
        worker.resume()
        return False
    return True


@pytest.mark.long
def test_pages_say_that_the_worker_has_stopped_and_then_that_its_work_was_done_late(instance, page, tmp_path):
    added = instance.run("add_user", "someone", "--role=admin", "--role=reviewer").stdout
    staff, agent = instance.api(instance.add_token("someone")), instance.api(instance.add_agent("agent"))
    sign_in(page, instance.url, "someone", re.search(r"shown only now: (\S+)", added)[1])
    outcomes = [{"key": "refund", "description": "Refund it."}]
    case = post(agent, "/cases", workflow="refunds", objective="Refund a lamp.", outcomes=outcomes)["id"]
    lease = post(agent, f"/cases/{case}/resume")["lease"]["token"]
    proposal = post(agent, f"/cases/{case}/proposals", lease=lease, outcome="refund", **REFUND)
    post(staff, f"/proposals/{proposal['id']}/approve", revision=proposal["revision"])
    eventually(
        lambda: len(instance.sql("SELECT job FROM core_heartbeat")) == len(jobs.registered()), "every job to run"
    )

    worker = instance.child("worker")
    with running_ledger(tmp_path / "ledger") as ledger:
        fields = {name: f"effect.{name}" for name in ("action", "subject", "amount", "currency", "arguments")}
        readback = {"url": f"{ledger.url}/effects", "search": {"items": ""}, "fields": fields}
        staff.put(
            "/destinations/payments", json={"connector": {"type": "http", "readback": readback}}
        ).raise_for_status()
        eventually(lambda: stop_between_runs(instance, worker), "the worker to stop")
        try:
            attempt = post(agent, f"/proposals/{proposal['id']}/dispatch", lease=lease)
            key = {"Idempotency-Key": attempt["idempotency_key"]}
            httpx.post(f"{ledger.url}/effects", json=REFUND | {"arguments": {}}, headers=key, trust_env=False)
            post(agent, f"/attempts/{attempt['id']}/report", result="no_response")
            instance.sql("UPDATE core_heartbeat SET ran_at = ran_at - interval '1 hour 1 minute'")
            instance.sql("UPDATE cases_attempt SET unknown_since = unknown_since - interval '1 hour'")
            instance.sql("UPDATE reconciliation_errand SET due_at = due_at - interval '1 hour'")

            for path in ("/inbox/", f"/cases/{case}/", "/admin/cases/destination/", "/status/"):
                page.goto(instance.url + path)
                expect(page.get_by_text("The reconciliation job has not run for 1 hour")).to_be_visible()
            job = page.get_by_role("row", name="Reconciliation")
            expect(job).to_contain_text(f":{worker.pid}")
            assert instance.sql("SELECT status FROM cases_attempt") == [("unknown",)]
        finally:
            worker.resume()

        eventually(lambda: instance.sql("SELECT status FROM cases_attempt") == [("succeeded",)], "the readback")
        assert len(ledger.entries()) == 1

    assert instance.sql("SELECT late_by >= interval '1 hour' FROM cases_verification") == [(True,)]
    eventually(lambda: page.reload() and job.get_by_text("On time").count(), "the job to be on time")
    expect(job).to_contain_text(re.compile(r"Ran 1 hour.* late, with 1 waiting"))
