"""Writes a marker into every content field of one person's cases, on a running installation."""

import json
from contextlib import contextmanager
from uuid import uuid4

import httpx

from tests.casekeep.integrations.transcripts.samples import chat_step, user
from tests.support.callbacks import SECRET, signed
from tests.support.instance import eventually
from tests.support.pages import form_values

MARKER = "zqcanary"
PAT = f"email:{MARKER}@example.com"
PASSWORD = "a long test password"
STAFF = f"""
from core.actions.actors import Access, add_agent, add_person
from core.actions.tokens import issue_token
roles = ["reviewer", "privacy", "admin", "source"]
person = add_person(name="staff", access=Access(roles=roles), password="{PASSWORD}", by=None)
add_person(name="colleague", access=Access(roles=["manager"]), password=None, by=None)
for actor in (person, add_agent(name="agent", access=Access(), by=None)):
    print(issue_token(actor=actor, by=None)[1])
"""
OUTCOMES = ["brokered", "reported", "refused", "revoked", "told", "by-hand"]


def mark(field):
    """So that a leak says where it came from."""
    return f"{MARKER} {field}"


class Api:
    def __init__(self, client):
        self.client = client

    def get(self, path, **parameters):
        reply = self.client.get(path, params=parameters)
        assert reply.is_success, reply.text
        return reply.json()

    def post(self, path, /, **body):
        reply = self.client.post(path, json=body, headers={"Idempotency-Key": f"{MARKER}-{uuid4()}"})
        assert reply.is_success, (path, reply.text)
        return reply.json()

    def request(self, kind, subject):
        path = "/privacy-requests/" + self.post("/privacy-requests", kind=kind, subject=subject, note=subject)["id"]
        self.post(f"{path}/verify-identity", method=f"Wrote to {subject}.")
        self.post(f"{path}/execute")
        return path


class Pages:
    def __init__(self, client):
        self.client = client

    def post(self, path, /, files=None, expect=302, **fields):
        shown = form_values(self.client.get(path))
        hidden = {name: value for name, value in shown.items() if name.endswith(("token", "_FORMS"))}
        reply = self.client.post(path, data=fields | hidden, files=files)
        assert reply.status_code == expect, (path, reply.text)
        return reply.text


@contextmanager
def signed_in(instance):
    with httpx.Client(base_url=instance.url, timeout=60, trust_env=False) as client:
        form = client.get("/", follow_redirects=True)
        pages = Pages(client)
        pages.post(form.url.path, username="staff", password=PASSWORD)
        yield pages


def open_case(agent, outcomes=(), **fields):
    listed = [{"key": key, "description": mark("description")} for key in outcomes]
    path = "/cases/" + agent.post("/cases", workflow="refunds", outcomes=listed, **fields)["id"]
    return path, agent.post(f"{path}/resume")["lease"]["token"]


def keep(agent, case, content, kind="note", lifetime="workflow", **fields):
    return agent.post(f"{case}/records", kind=kind, lifetime=lifetime, content=content, **fields)["id"]


def work_a_case(agent, staff, pages, payments_url):
    """Gives the case's path, and one of its records."""
    connector = {"type": "http", "send": {"url": payments_url}}
    callbacks = {"scheme": "standard", "secrets": [SECRET]}
    setup = {"brokered": True, "connector": connector, "callbacks": callbacks}
    staff.client.put("/destinations/payments", json=setup).raise_for_status()
    named = {field: mark(field) for field in ("objective", "reference", "conversation")}
    case, lease = open_case(agent, OUTCOMES, subjects=[PAT], target=f"crm://{MARKER}/target", **named)
    _make_effects(agent, staff, pages, case, lease)
    agent.post(f"{case}/outcomes", lease=lease, key="added", description=mark("added outcome"))
    agent.post(f"{case}/outcomes/told/complete", lease=lease, result=mark("result"))
    note = _keep_records(agent, staff, case, lease)
    _checkpoint(agent, staff, case, lease)
    _discuss(agent, staff, pages, case)
    revision = staff.get(case)["revision"]
    staff.post(f"{case}/amend", revision=revision, reason=mark("amendment"), objective=mark("new objective"))
    agent.post(f"{case}/pause", lease=lease)

    pages.post(f"{case}/by-hand/")
    typed = {field: mark(f"typed {field}") for field in ("summary", "decisions", "open_questions")}
    pages.post(f"{case}/by-hand/checkpoint/", state="working", **typed)
    pages.post(f"{case}/by-hand/by-hand/complete/", result=mark("typed result"))
    pages.post(f"{case}/cancel/", reason=mark("cancellation"))
    pages.post(f"{case}/reopen/", reason=mark("reopening"))
    hold = staff.post("/holds", reason=mark("hold"), subject=PAT)
    staff.post(f"/holds/{hold['id']}/release", reason=mark("release"))
    closed, _ = open_case(agent, objective=mark("second objective"), subjects=[PAT])
    agent.post(f"{closed}/close", disposition=mark("disposition"))
    return case, note


def transcript():
    arguments = {"email": f"{MARKER}@example.com", "order_id": mark("order"), "note": mark("tool argument")}
    step = chat_step(f"{MARKER}-call", "refund_order", arguments, json.dumps({"refund": mark("tool result")}))
    messages = [user(mark("request")), *step, {"role": "assistant", "content": mark("reply")}]
    return json.dumps({"id": mark("run"), "messages": messages})


def _keep_records(agent, staff, case, lease):
    keep(agent, case, mark("scratch"), lifetime="working", lease=lease)
    keep(agent, case, {mark("key"): [0.5]}, kind="embedding")
    for verb in ("correct", "supersede"):
        old = keep(agent, case, mark("old version"))
        note = staff.post(f"/records/{old}/{verb}", content=mark(verb), reason=mark(f"why {verb}"))["id"]
    staff.post(f"/records/{note}/promote", retention_class="company", reason=mark("promotion"))
    staff.post(f"/records/{keep(agent, case, mark('redacted'))}/redact", reason=mark("redaction"))
    return note


def _checkpoint(agent, staff, case, lease):
    uri = f"crm://{MARKER}/source"
    staff.post("/sources", uri=uri, version=mark("version"))
    agent.post(
        f"{case}/checkpoints",
        lease=lease,
        state="working",
        summary=mark("summary"),
        sources=[{"uri": uri, "version": mark("version"), "digest": mark("digest")}],
        findings=[{"key": mark("finding key"), "text": mark("finding"), "sources": [uri]}],
        open_questions=[mark("question")],
        conflicts=[{"text": mark("conflict"), "readings": [mark("one reading"), mark("another")]}],
        decisions=[mark("decision")],
        data={mark("data key"): mark("data")},
    )
    (conflict,) = staff.get(case)["conflicts"]
    staff.post(f"/conflicts/{conflict['id']}/decide", decision=mark("ruling"), reason=mark("why ruled"))


def _discuss(agent, staff, pages, case):
    asked = agent.post(f"{case}/questions", text=mark("agent's question"), choices=[mark("choice")])
    pages.post(f"/cases/questions/{asked['id']}/", choice="0", text=mark("typed answer"))
    asked = staff.post(f"{case}/questions", text=mark("person's question"))
    agent.post(f"/questions/{asked['id']}/answer", text=mark("agent's answer"))
    pages.post(f"{case}/discussion/ask/", text=mark("typed question"))
    pages.post(f"{case}/discussion/comment/", text=mark("typed comment"))
    staff.post(f"{case}/comments", text=f"@colleague {mark('comment')}")


def _make_effects(agent, staff, pages, case, lease):
    def propose(outcome, destination="books"):
        fields = {"action": "refund", "subject": mark(outcome), "arguments": {mark("name"): mark("argument")}}
        made = agent.post(f"{case}/proposals", lease=lease, outcome=outcome, destination=destination, **fields)
        return f"/proposals/{made['id']}"

    def dispatch(proposal):
        staff.post(f"{proposal}/approve", revision=1)
        permission = agent.post(f"{proposal}/dispatch", lease=lease)
        return f"/attempts/{permission['id']}", permission["idempotency_key"]

    attempt, key = dispatch(propose("brokered", "payments"))
    eventually(lambda: agent.get(attempt)["status"] == "acknowledged", "the brokered send")
    data = {"status": "succeeded", "idempotency_key": key, "note": mark("callback")}
    body = json.dumps({"type": "refund.updated", "timestamp": agent.get(attempt)["dispatched_at"], "data": data})
    agent.client.post("/callbacks/payments", content=body, headers=signed(body, id=MARKER)).raise_for_status()
    assert agent.get(attempt)["status"] == "succeeded"
    pages.post(f"/cases{attempt}/observe/", text=mark("typed observation"))

    attempt, _ = dispatch(propose("reported"))
    said = {field: mark(field) for field in ("receipt", "error", "correlation_id")}
    agent.post(f"{attempt}/report", result="no_response", **said)
    agent.post(f"{attempt}/verify", found=None, evidence=mark("evidence"), observed={"subject": mark("reported")})
    pages.post(f"/cases{attempt}/", finding="unsure", evidence=mark("typed evidence"))
    staff.post(f"{attempt}/resolve", status="succeeded", reason=mark("resolution"))
    agent.post(f"{attempt}/observe", text=mark("observation"))

    refusal = staff.post(f"{propose('refused')}/refuse", revision=1, reason=mark("refusal"))
    pages.post(f"/cases/refusals/{refusal['id']}/lift/", reason=mark("lift"))
    proposal = propose("revoked")
    pages.post(f"/cases{proposal}/", decision="approve")
    staff.post(f"{proposal}/revoke", reason=mark("revocation"))
    pages.post(f"/cases{proposal}/", decision="changes", reason=mark("changes"))
