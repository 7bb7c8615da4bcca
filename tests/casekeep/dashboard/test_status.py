from datetime import timedelta

from casekeep.dashboard.status import alerts
from cases.actions import escalations
from cases.models import Freeze
from core import jobs
from core.models import Heartbeat
from tests.support.pages import person

LATE = "Background work is late"


def run_jobs():
    for job in jobs.registered().values():
        job.run_batch()


def test_a_job_that_never_ran_is_reported_after_the_grace(client, administrator, settings):
    assert LATE not in client.get("/admin/").text
    settings.FIRST_RUN_GRACE_SECONDS = 0
    assert "The expiry job has never run" in client.get("/admin/").text
    run_jobs()
    assert LATE not in client.get("/admin/").text


def test_a_late_run_is_remembered_with_what_waited_for_it(client, administrator, world):
    world.open().sent()
    run_jobs()
    assert not Heartbeat.objects.exclude(late_at=None).exists()
    world.wait(hours=2)
    waiting = jobs.registered()["reconciliation"].backlog()
    assert LATE in client.get("/admin/core/token/").text
    run_jobs()
    run_jobs()
    beat = Heartbeat.objects.get(job="reconciliation")
    assert beat.late_backlog == waiting > 0
    assert beat.late_by >= timedelta(hours=2, seconds=-2)
    shown = client.get("/status/").text
    assert LATE not in shown
    assert f"late, with {waiting} waiting" in shown


def test_a_backlog_is_counted_up_to_a_bound_and_a_sweep_only_if_it_may_have_work(
    client, administrator, world, monkeypatch
):
    def backlog():
        return next(row["backlog"] for row in client.get("/status/").context["jobs"] if row["name"] == "escalation")

    for _ in range(3):
        world.open()
    world.wait(days=3, seconds=-30)
    world.run("escalation")
    world.wait(minutes=1)
    assert backlog() == "0"
    world.wait(minutes=5)
    assert backlog() == "3"
    monkeypatch.setattr(escalations, "BATCH", 1)
    jobs.registered()["escalation"].run_batch()
    assert backlog() == "2"
    monkeypatch.setattr(jobs, "MAX_COUNT", 1)
    assert backlog() == "1+"


def test_the_warnings_cost_one_query(world, django_assert_num_queries):
    world.destination()
    world.admin.post("/freezes", reason="An incident.", destination="payments")
    with django_assert_num_queries(1):
        assert alerts.current(with_faults=True).frozen == ["payments"]


def test_a_freeze_shows_what_it_cannot_recall_and_stops_dispatch_until_lifted(client, administrator, world):
    attempt = world.open().sent()
    work = world.open()
    proposal = work.approved(subject="order:2")
    url = "/status/freeze/?destination=payments"
    assert "1 permission was already given" in client.get(url).text
    assert client.post(url, {"reason": " "}).status_code == 200
    assert not Freeze.objects.exists()

    assert attempt["id"] in client.post(url, {"reason": "An incident."}, follow=True).text
    assert "Nothing new is sent to payments" in client.get("/admin/").text
    assert "frozen" in work.dispatch(proposal, 409).blockers

    lifted = client.post(f"/status/freezes/{Freeze.objects.get().pk}/lift/", {"reason": "Over."}, follow=True)
    assert "Sending is frozen" not in lifted.text
    assert all(words in lifted.text for words in ("Earlier freezes", "An incident.", "Over."))
    work.dispatch(proposal)


def test_a_mistyped_destination_does_not_freeze_them_all(client, administrator):
    for name in ("paymnets", "", "%00"):
        assert client.post(f"/status/freeze/?destination={name}", {"reason": "An incident."}).status_code == 404
    assert not Freeze.objects.exists()


def test_other_staff_see_a_freeze_but_cannot_make_or_lift_one(client, world):
    made = world.admin.post("/freezes", reason="An incident.")
    client.force_login(person("someone", "reviewer"))
    assert "Nothing new is sent to any destination" in client.get("/inbox/").text
    assert "An incident." in client.get("/status/").text
    for url in ("/status/freeze/", f"/status/freezes/{made['id']}/lift/"):
        assert client.post(url, {"reason": "No."}).status_code == 403
