import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from core.models import Message
from tests.retention.test_erasure import PAT, is_kept, status
from tests.support.pages import form_values


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append((dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.answer)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def holder(world):
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.posts, server.answer = [], 204
        server.secret = world.admin.put("/holders/vectors", url=f"http://127.0.0.1:{server.server_port}/")["secret"]
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def told(holder):
    notices = [Webhook(holder.secret).verify(body, headers) for headers, body in holder.posts]
    return [(notice["type"], notice["data"]["records"]) for notice in notices]


def copied(world, case, holder="vectors", **fields):
    record = case.record("Pat lives in Leeds.", **fields)
    world.agent.post(f"/records/{record['id']}/copies", 201, holder=holder)
    return record


def test_a_holder_gets_signed_content_free_notices_of_each_change(world, holder):
    case = world.open(subjects=[PAT])
    note = copied(world, case)
    summary = copied(world, world.open(), kind="summary", parents=[note["id"]])
    world.privacy.post(f"/records/{note['id']}/correct", content="York.", reason="Wrong.")
    world.agent.post(f"/records/{note['id']}/copies", 409, holder="vectors")
    world.run("propagation")
    assert sorted(told(holder)) == [("records.corrected", [note["id"]]), ("records.stale", [summary["id"]])]

    restriction = world.request("restriction", PAT)
    assert status(world, restriction) == "done"
    world.privacy.post(f"{restriction}/lift", reason="They agreed.")
    assert status(world, world.request("erasure", PAT)) == "done"
    both = sorted([note["id"], summary["id"]])
    changes = ["records.erased", "records.restricted", "records.unrestricted"]
    assert sorted((change, sorted(ids)) for change, ids in told(holder)[2:]) == [(each, both) for each in changes]
    assert b"Leeds" not in b"".join(body for _, body in holder.posts)


def test_an_unreachable_holder_leaves_an_erasure_partial_until_it_answers(world, holder):
    note = copied(world, world.open(subjects=[PAT]))
    holder.answer = 503
    request = world.request("erasure", PAT)
    assert (status(world, request), is_kept(note)) == ("partial", False)
    assert (
        world.privacy.get(request)["holders"] == world.privacy.get(f"{request}/certificate")["holders"] == ["vectors"]
    )
    assert "finishes by itself" in world.privacy.get(f"{request}/certificate")["summary"]
    holder.answer = 200
    world.wait(seconds=6)
    assert status(world, request) == "done"
    assert len(holder.posts) == 2
    assert len({headers["webhook-id"] for headers, _ in holder.posts}) == 1


@pytest.mark.parametrize("name", ["vectors", "no-url"])
def test_a_person_confirms_for_a_holder_that_cannot_answer(world, holder, client, name):
    note = copied(world, world.open(subjects=[PAT]), name)
    holder.answer = 410
    request = world.request("erasure", PAT)
    assert status(world, request) == "partial"
    assert "staff must confirm for it" in world.privacy.get(f"{request}/certificate")["summary"]
    client.force_login(world.privacy.actor)
    assert "Confirm by hand" in client.get("/holders/").text
    page = client.get(f"/holders/{name}/confirm/")
    assert note["id"] in page.text
    client.post(f"/holders/{name}/confirm/", form_values(page) | {"reason": "Deleted in its console."})
    assert (status(world, request), Message.objects.count()) == ("done", 0)


def test_a_held_erasure_tells_the_holder_to_keep_and_not_use(world, holder):
    case = world.open(subjects=[PAT])
    copied(world, case)
    world.privacy.post("/holds", reason="A claim.", case=case.id)
    assert status(world, world.request("erasure", PAT)) == "partial"
    assert [json.loads(body)["type"] for _, body in holder.posts] == ["records.restricted"]


def test_the_page_shows_a_new_secret_once_and_refuses_a_bad_url(world, client):
    client.force_login(world.admin.actor)
    assert "starts with http" in client.post("/holders/set-up/", {"name": "cache", "url": "ftp://x"}).text
    assert "whsec_" in client.post("/holders/set-up/", {"name": "cache", "url": "http://127.0.0.1:1/"}).text
    assert "whsec_" not in client.get("/holders/").text
