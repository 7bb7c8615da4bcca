"""Agents, reviewers and erasures work at once, while each kind of process is killed and restarted."""

import base64
import re
import secrets
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from itertools import pairwise

import psutil

from tests.drills.faults.judge import Claim
from tests.drills.faults.run import CLAIMS
from tests.drills.soak.balancer import WRITES, Balancer
from tests.drills.soak.crew import WORKFLOW, Crew
from tests.drills.soak.fleet import WEBS, WORKERS
from tests.drills.soak.judge import Evidence, judge
from tests.drills.soak.plan import APPROVED, BROKERED, FREE, GUARDED, READ_BACK, REFUSED
from tests.journeys.replay import ok

AGENTS, REVIEWERS, DOWN_SECONDS, WRITE_SECONDS = 24, 2, 1, 12
VICTIMS = ("web", "worker", "redis", "postgres", "beat")
MARKER = re.compile(r"marker\d+x[a-z]+")
# It only watches: the workers must do the draining.
AUDIT = """
import time
from django.core.management import call_command
from core.jobs import registered
until = time.monotonic() + {stall_seconds}
while (backlog := sum(job.backlog() for job in registered().values())) and time.monotonic() < until:
    time.sleep(0.3)
print(backlog)
call_command("dump_text")
call_command("verify")
"""


class Stalled(Exception):
    pass


class Soak:
    victims = VICTIMS

    def __init__(self, fleet, ledger, plan, *, say=lambda text: None):
        self.fleet, self.ledger, self.plan, self.say = fleet, ledger, plan, say
        self.balancer = Balancer(fleet)
        self.crew, self.kills = Crew(self.balancer, ledger), Counter()

    def run(self):
        """Return the figures. Each count under "wrongs" must be 0."""
        self.began, cpu, own_cpu = time.monotonic(), self.fleet.cpu_seconds(), self._own_cpu_seconds()
        self._set_up()
        try:
            self._work()
        except Stalled:
            self._log(f"Nothing has moved for {self.plan.stall_seconds} seconds. Giving up.")
        seconds = time.monotonic() - self.began
        cpu, own_cpu = self.fleet.cpu_seconds() - cpu, self._own_cpu_seconds() - own_cpu
        self._log("Waiting for the backlog to drain, then verifying the chains.")
        seen = self._gather()
        endings = Counter(f"{claim.status} by {claim.basis or 'the sender'}" for claim in seen.claims)
        return {
            "run": {
                "effects": self.plan.effects,
                "ledger_entries": len(seen.entries),
                "seconds_of_work": round(seconds),
                "seconds_in_all": round(time.monotonic() - self.began),
                "CPU_ms_an_effect,_servers": round(1000 * cpu / self.plan.effects),
                "CPU_ms_an_effect,_clients": round(1000 * own_cpu / self.plan.effects),
            },
            "kills": dict(self.kills),
            "faults": dict(sorted(self._tally().items())),
            "requests": dict(sorted((str(answer), count) for answer, count in seen.answers.items())),
            "acknowledged": dict(Counter(kind for kind, _ in seen.acknowledged.elements())),
            "dispatches": dict(self.balancer.dispatches),
            "attempts": dict(endings.most_common()),
            "wrongs": judge(seen) | {"unfinished_cases": len(self.plan.tasks) - len(self.crew.finished)},
        }

    def _set_up(self):
        plan, url, admin = self.plan, f"{self.ledger.url}/effects", self.balancer.client("admin")
        secret = f"whsec_{base64.b64encode(secrets.token_bytes(24)).decode()}"
        orders = {
            "seed": plan.seed,
            "behaviours": {order.subject: order.behaviour for order in plan.orders},
            "faulty_sends": 1,
            "max_lag": plan.settle_seconds / 2,
            "secret": secret,
            "callback_url": f"{self.fleet.url(WEBS[0])}/api/v1/callbacks/{BROKERED}",
        }
        ok(self.ledger.client.post("/plan", json=orders))
        connector = {"type": "http", "readback": {"url": f"{url}/{{idempotency_key}}"}, "timeout_seconds": 2}
        times = {"send_seconds": plan.send_seconds, "settle_seconds": plan.settle_seconds}
        brokered = {
            "brokered": True,
            "connector": connector | {"send": {"url": url}},
            "callbacks": {"scheme": "standard", "secrets": [secret]},
        }
        read_back = {"connector": connector, "accepts": ["worker", "connector"]}
        for name, settings in {BROKERED: brokered, GUARDED: {}, READ_BACK: read_back}.items():
            admin.request("PUT", f"/destinations/{name}", times | settings)
        # In an outage permissions run out unused, and each spends a retry.
        actions = {name: {"approvals": int(name != FREE), "retries": 100} for name in (FREE, APPROVED, REFUSED)}
        admin.request("PUT", f"/workflows/{WORKFLOW}", {"actions": actions})

    def _work(self):
        """The cases are let in a stretch at a time, and each stretch but the first begins with a kill."""
        tasks, victims = self.plan.tasks, self.victims * self.plan.rounds
        marks = [len(tasks) * number // (len(victims) + 1) for number in range(len(victims) + 2)]
        with ThreadPoolExecutor(AGENTS + 1) as agents, ThreadPoolExecutor(REVIEWERS) as reviewers:
            try:
                self._running = [agents.submit(self.crew.review, reviewers)]
                for victim, (start, end) in zip([None, *victims], pairwise(marks), strict=True):
                    if victim in ("worker", "link"):
                        self._stall()
                    self._running += [agents.submit(self.crew.work, task) for task in tasks[start:end]]
                    if victim:
                        self._strike(victim)
                    self._wait_for(self.crew.begun, end)
                self._wait_for(self.crew.finished, len(tasks))
            finally:
                self.balancer.over.set()
                agents.shutdown(cancel_futures=True)
                self.balancer.close()

    def _strike(self, victim):
        name = victim
        if victim == "worker":
            name = self._stalled_worker() or WORKERS[self.kills[victim] % 2]
        elif victim == "web":
            name = WEBS[self.kills[victim] % 2]
            self.fleet.wait_for(name)
        with self.crew.erasing if victim == "postgres" else nullcontext():
            if victim != "worker":
                webs = [name] if victim == "web" else WEBS
                self._wait(lambda: any(self.balancer.writing[web] for web in webs), WRITE_SECONDS, every=0.005)
            self.fleet.kill(name)
        self.kills[victim] += 1
        self._log(f"Killed {name}.")
        time.sleep(DOWN_SECONDS)
        self.fleet.restart()

    def _stall(self):
        ok(self.ledger.client.put("/stall"))

    def _stalled_send(self):
        """The send whose answer the ledger withholds. Nothing, if all the cases that were let in finish without one."""

        def stalled():
            return ok(self.ledger.client.get("/stall"))

        # The one that never ends is the reviewers'.
        self._require(lambda: stalled() or len(self._running) == 1)
        return stalled()

    def _stalled_worker(self):
        """The one that is waiting for the answer to a send which the ledger has committed."""
        if (stalled := self._stalled_send()) and (name := self.fleet.caller(*stalled["from"])):
            self.kills["worker,_in_mid-send"] += 1
            return name
        return None

    def _wait_for(self, cases, number):
        def has_moved(done):
            return len(cases) >= number or self._progress() > done

        while len(cases) < number:
            self._require(partial(has_moved, self._progress()))

    def _progress(self):
        return len(self.crew.done_at) + len(self.crew.finished)

    def _require(self, condition, every=0.1):
        if not self._wait(condition, self.plan.stall_seconds, every):
            raise Stalled

    def _wait(self, condition, seconds, every=0.1):
        """Whether it came about in time. If anyone in the crew has failed, that is raised here."""
        until = time.monotonic() + seconds
        while not condition():
            for ended in [future for future in self._running if future.done()]:
                self._running.remove(ended)
                ended.result()
            if time.monotonic() > until:
                return False
            time.sleep(every)
        return True

    def _gather(self):
        instance, crew = self.fleet.instance, self.crew
        script = AUDIT.format(stall_seconds=self.plan.stall_seconds)
        with instance.spawn("shell", "--no-imports", "--command", script, stderr=None) as audit:
            backlog = int(audit.stdout.readline())
            markers = {marker for line in audit.stdout for marker in MARKER.findall(line)}
        logs = "".join(log.read_text() for log in (instance.home / "logs").iterdir())
        self.fleet.restart()
        return Evidence(
            orders=self.plan.orders,
            entries=self.ledger.entries(),
            acknowledged=self.balancer.acknowledged,
            answers=self.balancer.answers,
            approved_at=crew.approved_at,
            done_at=crew.done_at,
            markers=crew.markers,
            claims=[Claim(*row) for row in instance.sql(CLAIMS)],
            stored=Counter((kind, str(id)) for kind, (_, rows) in WRITES.items() for (id,) in instance.sql(rows)),
            markers_stored=markers,
            markers_logged=set(MARKER.findall(logs)),
            chains_verify=audit.returncode == 0,
            backlog=backlog,
            unplanned_exits=len(self.fleet.endings) - sum(self.kills[victim] for victim in VICTIMS),
            planned=self._planned(),
            happened=self.kills,
        )

    def _planned(self):
        return Counter(self.victims * self.plan.rounds)

    def _own_cpu_seconds(self):
        """Those of the clients, which are threads of this process, and of the ledger."""
        me = psutil.Process()
        ledgers = [child for child in me.children() if "tests.drills.soak.destination" in child.cmdline()]
        return sum(sum(process.cpu_times()[:2]) for process in [me, *ledgers])

    def _tally(self):
        return Counter(ok(self.ledger.client.get("/tally")))

    def _log(self, news):
        done = f"{len(self.crew.done_at)} of {self.plan.effects} effects done"
        self.say(f"{time.monotonic() - self.began:4.0f} s, {done}. {news}")
