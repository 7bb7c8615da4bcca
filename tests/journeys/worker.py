"""A worker process that makes one run's writes. All that it knows of earlier workers comes from Casekeep.

It talks to whoever started it in JSON lines, and needs only the standard library, so it starts quickly.
"""

import json
import select
import sys
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit


def ask(event, **details):
    """Say what has happened, and wait to be told to go on. This is where a worker is killed."""
    print(json.dumps({"event": event, **details}), flush=True)
    if not sys.stdin.readline():
        sys.exit("Nobody is listening.")


def start_request(url, body=None, headers=()):
    address = urlsplit(url)
    connection = HTTPConnection(address.netloc, timeout=120)
    method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
    target = url.removeprefix(f"http://{address.netloc}")
    connection.request(method, target, data, {"Content-Type": "application/json", **dict(headers)})
    return connection


def read_reply(connection):
    response = connection.getresponse()
    reply = json.load(response)
    connection.close()
    return response.status, reply


class Worker:
    def __init__(self, *, api, token, ledger, case, writes, takeover, send_seconds):
        self.api, self.token, self.ledger, self.path = api, token, ledger, f"/cases/{case}"
        self.writes, self.takeover, self.send_seconds = writes, takeover, send_seconds

    def call(self, path, body=None, *, expect=(200, 201)):
        status, reply = read_reply(start_request(self.api + path, body, {"Authorization": f"Bearer {self.token}"}))
        assert status in expect, (path, status, reply)
        return reply

    def run(self):
        resumed = self.call(f"{self.path}/resume", {"takeover": self.takeover})
        self.lease = resumed["lease"]["token"]
        outcomes = {outcome["key"]: outcome for outcome in resumed["case"]["outcomes"]}
        for write in self.writes:
            self.finish(write, outcomes[write["key"]])
        self.call(f"{self.path}/close", {"disposition": "Every write was made or rejected."})

    def finish(self, write, outcome):
        proposal, attempt = outcome["proposal"], outcome["attempt"]
        if proposal is None:
            asked = {"lease": self.lease, "outcome": write["key"], "destination": "airline", **write["effect"]}
            proposal = self.call(f"{self.path}/proposals", asked)
            ask("approve", key=write["key"], proposal=proposal)
        if attempt and attempt["status"] not in ("succeeded", "failed"):
            # What a careless substitute would do: send it again.
            refused = self.call(f"/proposals/{proposal['id']}/dispatch", {"lease": self.lease}, expect=[409])
            ask("reconcile", key=write["key"], attempt=attempt["id"], blockers=refused["blockers"])
            attempt = self.call(f"/attempts/{attempt['id']}")
        while attempt is None or (attempt["status"] == "failed" and not attempt["error"]):
            attempt = self.send(write, proposal)
        assert attempt["status"] in ("succeeded", "failed"), attempt

    def send(self, write, proposal):
        key, send_by = write["key"], time.monotonic() + self.send_seconds
        permission = self.call(f"/proposals/{proposal['id']}/dispatch", {"lease": self.lease})
        assert permission["may_send"]
        path = f"/attempts/{permission['id']}"
        ask("before_send", key=key)
        if time.monotonic() >= send_by:
            return self.call(f"{path}/report", {"result": "not_sent"})

        effect = {**write["effect"], "arguments": permission["arguments"], "reference": write["reference"]}
        sending = start_request(f"{self.ledger}/effects", effect, {"Idempotency-Key": permission["idempotency_key"]})
        # Once there is a reply to read, the destination has committed.
        select.select([sending.sock], [], [])
        ask("after_commit", key=key)
        status, answer = read_reply(sending)
        ask("before_report", key=key)
        if status != 201:
            return self.call(f"{path}/report", {"result": "rejected", "error": answer["error"], "http_status": status})
        self.call(f"{path}/report", {"result": "accepted", "receipt": answer})
        _, entries = read_reply(start_request(f"{self.ledger}/effects?reference={write['reference']}"))
        return self.call(f"{path}/verify", {"found": True, "evidence": "Read back.", "observed": entries[0]["effect"]})


if __name__ == "__main__":
    Worker(**json.loads(sys.stdin.readline())).run()
