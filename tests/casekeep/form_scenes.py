"""For each form that needs it: the state in which it applies, the page that holds it, and what to type."""

from dataclasses import dataclass, field
from datetime import timedelta
from urllib.parse import urlsplit

from allauth.mfa.models import Authenticator
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from casekeep.dashboard.audits import actions as audits
from casekeep.dashboard.inbox.models import SavedView
from casekeep.dashboard.notices import preference_actions
from casekeep.dashboard.team.actions import remove_level
from cases.models import Attempt, Case
from core.actions.actors import set_active
from core.db import clock
from core.models import Token
from tests.casekeep.integrations.transcripts.samples import lines, runs
from tests.reconciliation.payments import Payments
from tests.support.auditing import answers
from tests.support.pages import PASSWORD
from tests.support.routes import SECRET
from tests.support.simulation import drafted
from tests.support.world import REFUND, Caller, Work, World

SCENES = {}


@dataclass
class Scene:
    world: World
    stub: object
    patch: object
    # The person who sends the form. They have every role.
    me: Caller
    client: Client
    # A value for each of the route's parameters.
    things: dict
    typed: dict = field(default_factory=dict)
    # The page that holds the form, if that is not the route itself.
    host: str = ""

    def open_case(self, **fields) -> Work:
        work = self.world.open(**fields)
        self.things["case_id"] = work.id
        return work

    def offer(self, *cases, by, to):
        asked = {"cases": [each.id for each in cases], "to": to.actor.name, "due_at": self.world.later(hours=1)}
        offered = by.post("/handoffs", **asked)["handoffs"]
        self.things["handoff_id"] = next(each["id"] for each in offered if each["case"] == cases[0].id)


def scene(*routes):
    def register(prepare):
        for route in routes:
            SCENES.setdefault(route, []).append(prepare)

    return register


def typing(route, **typed):
    scene(route)(lambda s: s.typed.update(typed))


def held_on(host, *routes):
    """The last parameter of `host`, if it has one, is named after a colon."""
    name, _, parameter = host.partition(":")
    scene(*routes)(lambda s: setattr(s, "host", reverse(name, args=[s.things[parameter]] if parameter else [])))


def upload(route, name, text, **typed):
    scene(route)(lambda s: s.typed.update(typed, file=SimpleUploadedFile(name, text.encode())))


# The inbox and the team

typing("inbox-snooze", preset="1 hour")
typing("inbox-decide", decision="approve")
held_on("team", "end-absence")


@scene("remove-view")
def _(s):
    s.things["view_id"] = SavedView.objects.create(person=s.me.actor, name="Large").pk


@scene("remove-working-hours")
def _(s):
    remove_level(level_id=s.things["level_id"], by=s.world.manager.actor)


@scene("add-absence")
def _(s):
    s.typed["ends_at"] = f"{clock.now() + timedelta(days=3):%Y-%m-%dT%H:%M}"


@scene("reassign")
def _(s):
    s.open_case(owner=s.me.actor.name)
    s.host = f"{reverse('reassign')}?owner={s.me.actor.pk}&to={s.world.reviewer.actor.pk}"


# Cases


typing("answer-question", choice="0")
held_on("case-discussion:case_id", "read-mentions")


@scene("read-mentions")
def _(s):
    s.world.reviewer.post(f"/cases/{s.things['case_id']}/comments", text=f"@{s.me.actor.name}, please look.")


@scene("close-case")
def _(s):
    s.open_case()


@scene("reopen-case")
def _(s):
    s.me.post(f"{s.open_case().path}/cancel", reason="Withdrawn.")


@scene("hand-back", "checkpoint-by-hand", "propose-by-hand", "complete-by-hand", "wait-by-hand")
def _(s):
    s.open_case(resume=False).resume(by=s.me)


@scene("wait-by-hand", "extend-wait")
def _(s):
    s.typed["until"] = f"{clock.now() + timedelta(days=3):%Y-%m-%dT%H:%M}"


@scene("extend-wait")
def _(s):
    work = s.open_case(by=s.me)
    s.things["wait_id"] = work.leased("waits", description="News.", until=s.world.later(hours=1))["id"]


@scene("undo-by-hand")
def _(s):
    s.world.policy("reversible", actions={"refund": {"kind": "write", "approvals": 1, "undo": "recharge"}})
    work = s.open_case(workflow="reversible")
    s.world.verify(work.sent("accepted", subject="by hand", destination="bank"), True)
    work.resume(by=s.me, takeover=True)


@scene("dispatch-by-hand")
def _(s):
    work = s.open_case()
    work.approved(subject="by hand", destination="bank")
    work.resume(by=s.me, takeover=True)


@scene("report-by-hand")
def _(s):
    work = s.open_case(by=s.me)
    s.things["attempt_id"] = work.sent(subject="by hand", destination="bank")["id"]


@scene("check-unapproved", "dismiss-duplicate")
def _(s):
    done = REFUND | {"outcome": "sent", "evidence": "Paid at the till.", "result": "accepted"}
    s.world.reviewer.post(f"/cases/{s.things['case_id']}/manual-effects", **done)
    s.things["attempt_id"] = Attempt.objects.get(manual=True).pk


@scene("confirm-move")
def _(s):
    Case.objects.filter(pk=s.things["case_id"]).update(move_unconfirmed=True)


@scene("offer-case", "offer-shift")
def _(s):
    s.typed |= {"to": "reviewer", "case_ids": [s.open_case(owner=s.me.actor.name).id]}


@scene("accept-handoff", "decline-handoff", "accept-shift")
def _(s):
    s.offer(s.open_case(), s.open_case(), by=s.world.reviewer, to=s.me)


@scene("withdraw-handoff")
def _(s):
    s.offer(s.open_case(), by=s.me, to=s.world.reviewer)


@scene("check-now", "cases_destination_test", "cases_destination_disconnect")
def _(s):
    Payments(s.world, s.stub).connect()


typing("amend-case", retries=1)
typing("review-proposal", decision="approve", amount="", reason="")
held_on("by-hand:case_id", "hand-back")
held_on("handoff:handoff_id", "accept-handoff", "withdraw-handoff")
held_on("handoffs", "accept-shift")
held_on("reconcile:attempt_id", "check-now")
upload("import-transcripts", "runs.jsonl", lines(runs(1)), step="import")

# Audits, metrics and notices


typing("alerts", do="add", measure="waiting", threshold="5")


@scene("give-up-audit")
def _(s):
    audits.start(audit_id=s.things["audit_id"], by=s.me.actor)
    s.host = reverse("audit", args=[s.things["audit_id"]])


@scene("draw-sample")
def _(s):
    s.open_case()


@scene("audit")
def _(s):
    audits.start(audit_id=s.things["audit_id"], by=s.me.actor)
    s.typed |= answers()


@scene("remove-own-webhook", "test-notices")
def _(s):
    preference_actions.set_webhook(by=s.me.actor, url=s.stub(lambda heard: (204, {})).url)


@scene("set-own-webhook", "set-holder", "set-completion-webhook")
def _(s):
    s.typed["url"] = s.stub(lambda heard: (204, {})).url


held_on("audit:audit_id", "start-audit")
held_on("notices", "remove-own-webhook", "test-notices")
typing("prior-figures", value="5", sample_size=10, do="enter")

# Records and privacy


@scene("set-pgvector")
def _(s):
    port = str(urlsplit(s.stub(lambda heard: (204, {})).url).port)
    s.typed.update(host="127.0.0.1", port=port, database="d", user="u", password="p", table="t", column="c")


@scene("confirm-notices")
def _(s):
    s.world.agent.post(f"/records/{s.things['record_id']}/copies", holder="vectors")
    s.me.post(f"/records/{s.things['record_id']}/redact", reason="Not needed.")
    s.world.run("propagation")
    s.things["name"] = "vectors"


@scene("record-retention-event", "disposition-review")
def _(s):
    rule = {"name": "Contracts", "reason": "Audit.", "trigger": "event", "period": "P1D", "action": "review"}
    s.things["class_id"] = s.me.post("/retention-classes", code="contract", **rule)["id"]
    s.things["record_id"] = s.open_case().record(retention_class="contract")["id"]
    s.typed["case"] = s.things["case_id"]


@scene("disposition-review")
def _(s):
    long_ago = (clock.now() - timedelta(days=3)).isoformat()
    s.me.post("/retention-events", retention_class="contract", case=s.things["case_id"], at=long_ago)
    s.world.run("propagation", "expiry")
    s.typed |= {"records": [s.things["record_id"]]}


typing("request-blackouts", words="broken lamp")


@scene("execute-request", "request-records", "request-blackouts")
def _(s):
    s.open_case(subjects=["customer:7"])
    s.things["request_id"] = s.me.post("/privacy-requests", kind="access", subject="customer:7")["id"]
    s.me.post(f"/privacy-requests/{s.things['request_id']}/verify-identity", method="Signed in.")


@scene("decide-request")
def _(s):
    s.open_case(subjects=[SECRET.upper()])
    [similar] = s.me.get(f"/privacy-requests/{s.things['request_id']}/preview")["similar"]
    s.typed[similar["id"]] = "other_people"


@scene("decide-identifiers")
def _(s):
    s.open_case().record("Ask pat@example.com.")
    s.world.run("discovery")
    s.host = f"{reverse('decide-identifiers')}?decision=tag_all"


@scene("purposes-request")
def _(s):
    s.things["request_id"] = s.me.post("/privacy-requests", kind="objection", subject="customer:7")["id"]


@scene("lift-request")
def _(s):
    s.open_case(subjects=["customer:7"])
    s.things["request_id"] = s.world.request("restriction", "customer:7").rsplit("/", 1)[1]


@scene(*(f"retention_record_{verb}" for verb in ("correct", "supersede", "promote", "redact")))
def _(s):
    s.things["pk"] = s.things["record_id"]


for route in ("correct-record", "retention_record_correct", "supersede-record", "retention_record_supersede"):
    typing(route, content="Newer.")
typing("place-hold", subject="customer:7")
typing("request-identifiers", subjects="customer:8")
typing("change-retention-class", name="Renamed")
upload("import-schedule", "schedule.csv", "Code,Name,Period,Trigger,Action\nA,Notes,7 years,created,erase")

# The admin


@scene(*(f"core_actor_{verb}" for verb in ("access", "issue", "password", "second-factor", "activate", "deactivate")))
def _(s):
    s.things["pk"] = s.world.manager.actor.pk


@scene("core_actor_activate")
def _(s):
    set_active(actor=s.world.manager.actor, active=False, by=None)


@scene("core_actor_second-factor")
def _(s):
    Authenticator.objects.create(user=s.world.manager.actor, type="totp", data={"secret": ""})


@scene("core_token_revoke")
def _(s):
    s.things["pk"] = Token.objects.get(actor=s.world.manager.actor).pk


@scene("save-draft")
def _(s):
    s.host = drafted(s.client)


@scene("observed")
def _(s):
    s.world.policy(mode="observe")


@scene("cases_workflow_policy")
def _(s):
    s.things["pk"] = "refunds"


@scene(*(f"cases_destination_{verb}" for verb in ("connector", "test", "disconnect", "settings", "callbacks")))
def _(s):
    s.things["pk"] = "payments"


@scene("cases_destination_connector")
def _(s):
    Payments(s.world, s.stub).connect()


@scene(*(f"subscriptions_subscription_{verb}" for verb in ("subscription", "settings", "test", "remove")))
def _(s):
    s.typed["url"], s.things["pk"] = s.stub((204, {})).url, "waker"
    s.me.put("/subscriptions/waker", url=s.typed["url"])


typing("cases_destination_callbacks", generate="on")
typing("core_actor_person", roles=["reviewer"], password=PASSWORD)
typing("core_actor_password", password=PASSWORD)
