"""Erase a subject with many descendants, on a throw-away installation, while another case keeps working."""

import argparse
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.drills.faults.running import show, throw_away_instance
from tests.journeys.replay import ok

SUBJECT, PER_CASE, SAMPLES, STALL_SECONDS = "user:drill", 1000, 20, 120
# Record n goes to the next case in turn. The first half are children of the root, and the second half one chain.
BUILD = """
WITH planned AS (
    SELECT n, md5(%(root)s::text || n)::uuid AS id,
           (%(cases)s::uuid[])[1 + mod(n, cardinality(%(cases)s::uuid[]))] AS folder,
           CASE WHEN n <= %(count)s / 2 + 1 THEN %(root)s::text::uuid
                ELSE md5(%(root)s::text || n - 1)::uuid END AS parent,
           repeat('A summary of a summary. ', 20) || n AS text
    FROM generate_series(1, %(count)s::int) n
), linked AS (
    INSERT INTO retention_edge (parent_id, child_id, "into") SELECT parent, id, folder FROM planned
), tagged AS (
    UPDATE retention_folder SET other_subjects = (SELECT subjects FROM retention_record WHERE id = %(root)s::text::uuid)
    WHERE id = ANY(%(cases)s::uuid[])
)
INSERT INTO retention_record (
    id, folder_id, kind, lifetime, author_id, created_at, body, key, search, size, subjects, purposes, sensitivity,
    status, version, retention_class_id, follows_parents
)
SELECT planned.id, folder, 'summary', lifetime, author_id, now(), convert_to(to_json(text)::text, 'UTF8'),
       sha256(uuid_send(gen_random_uuid())), to_tsvector('simple', text), length(text) + 2, subjects, purposes,
       sensitivity, status, 1, retention_class_id, true
FROM planned, retention_record root WHERE root.id = %(root)s::text::uuid
"""
RUNNING = "SELECT 1 FROM retention_privacyrequest WHERE status = 'running'"
COUNTS = """
SELECT count(*) FILTER (WHERE subjects <> '{}' AND body IS NOT NULL),
       count(*) FILTER (WHERE subjects = '{}' AND body IS NULL),
       count(*) FILTER (WHERE body IS NULL AND NOT EXISTS (SELECT FROM retention_destruction WHERE record_id = r.id))
FROM retention_record r
"""


class ErasureDrill:
    def __init__(self, instance):
        self.instance = instance
        with ThreadPoolExecutor() as pool:
            agent = pool.submit(instance.add_agent, "agent")
            self.privacy = instance.api(instance.add_user("privacy", "privacy"))
            self.agent = instance.api(agent.result())

    def build(self, count):
        """A subject with `count` descendants, and a request to erase them that is ready to be carried out."""
        self.plant(count)
        self.request = self.ask("erasure")

    def plant(self, count):
        self.count = count
        root = ok(self._write(self._open(subjects=[SUBJECT])))["id"]
        self.cases = [self._open() for _ in range(max(3, count // PER_CASE))]
        self.instance.sql(BUILD, {"root": root, "cases": self.cases, "count": count})
        self.instance.sql("ANALYZE")
        ends = "SELECT md5(%s::text || n)::uuid FROM generate_series(%s::int, 1, %s::int) n"
        self.samples = [f"/records/{id}" for (id,) in self.instance.sql(ends, [root, count, -(count // SAMPLES or 1)])]
        assert self._served() == len(self.samples)

    def ask(self, kind):
        """The path of a verified request about the subject."""
        request = ok(self.privacy.post("/privacy-requests", json={"kind": kind, "subject": SUBJECT}))
        path = f"/privacy-requests/{request['id']}"
        ok(self.privacy.post(f"{path}/verify-identity", json={"method": "A drill."}))
        return path

    def run(self, meanwhile=lambda: None):
        """Return the figures. Each count under "wrongs" must be 0."""
        bystander = self._open()
        idle, began = self._memory(), time.monotonic()
        ok(self.privacy.post(f"{self.request}/execute", json={}))
        restricted, served = time.monotonic() - began, self._served()
        meanwhile()
        peak, writes, failures = idle, [], 0
        give_up_at = began + STALL_SECONDS + self.count / 100
        while not writes or (self.instance.sql(RUNNING) and time.monotonic() < give_up_at):
            asked = time.monotonic()
            failures += not self._write(bystander).is_success
            writes.append(time.monotonic() - asked)
            peak = max(peak, self._memory())
            time.sleep(0.1)
        seconds = time.monotonic() - began
        [(left, lost, unlogged)] = self.instance.sql(COUNTS)
        return {
            "erasure": {
                "descendants": self.count,
                "cases": len(self.cases),
                "ms_to_restrict": round(restricted * 1000),
                "seconds_to_finish": round(seconds, 1),
                "worker_MB_before": idle,
                "worker_MB_at_peak": peak,
            },
            "another case": {
                "writes": len(writes),
                "median_ms": round(median(writes) * 1000),
                "slowest_ms": round(max(writes) * 1000),
            },
            "wrongs": {
                "served_once_restricted": served,
                "not_done": int(ok(self.privacy.get(self.request))["status"] != "done"),
                "left_behind": left,
                "others_destroyed": lost,
                "not_in_disposal_log": unlogged,
                "failed_writes": failures,
            },
        }

    def _open(self, **fields):
        task = {"workflow": "drill", "objective": "Keep notes.", "outcomes": [{"key": "a", "description": "Notes."}]}
        return ok(self.agent.post("/cases", json=task | fields))["id"]

    def _write(self, case):
        return self.agent.post(f"/cases/{case}/records", json={"kind": "note", "lifetime": "workflow", "content": "A."})

    def _served(self):
        return sum(self.agent.get(path).status_code != 410 for path in self.samples)

    def _memory(self):
        worker = self.instance.child("worker")
        return sum(each.memory_info().rss for each in [worker, *worker.children()]) >> 20 if worker else 0


def main():
    parser = argparse.ArgumentParser(prog="scripts/erasure-drill", description=__doc__)
    parser.add_argument("--records", type=int, default=100_000, help="how many descendants; default: 100000")
    count = parser.parse_args().records
    if count < 1:
        parser.error("Give at least 1 record.")
    with throw_away_instance() as instance:
        drill = ErasureDrill(instance.start())
        print(f"Building {count} descendants.", file=sys.stderr)
        drill.build(count)
        print("Erasing them.", file=sys.stderr)
        return show(drill.run())


if __name__ == "__main__":
    sys.exit(main())
