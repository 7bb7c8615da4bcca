"""The soak on several hosts. Each round also cuts a worker's link, and loses the primary for good."""

from collections import Counter

from tests.drills.soak.hosts.databases import POOLER
from tests.drills.soak.run import Soak

CUT, PROMOTED = "link,_in_mid-send", "standby,_promoted"
CAME_BACK = "SELECT 1 FROM core_heartbeat WHERE executor LIKE %s AND ran_at > %s"


class HostsSoak(Soak):
    victims = ("web", "link", "worker", "redis", "postgres", "beat")

    def _strike(self, victim):
        if victim != "link":
            return super()._strike(victim)
        while stalled := self._stalled_send():
            if name := self.fleet.caller(*stalled["from"]):
                self.fleet.network.cut(name)
                # Only if the worker is still waiting for its answer. A slow machine may need several tries.
                if self.fleet.caller(*stalled["from"]):
                    return self._go_on_without(name, stalled["subject"])
                self.fleet.network.mend(name)
            self._stall()
        return None

    def _go_on_without(self, worker, subject):
        """The others must settle its send and end its connections. It must then work again, with no restart."""
        fleet, network = self.fleet, self.fleet.network
        self._log(f"Cut {worker}'s link in the middle of a send.")
        self._require(lambda: subject in self.crew.done_at)
        self._require(lambda: not network.has_connection(POOLER, f"dst {network.addresses[worker]}"), every=1)
        network.mend(worker)
        [(now,)] = fleet.instance.sql("SELECT now()")
        self._log("Its send is settled, and its connections are ended. Mended the link.")
        executor = f"%:{fleet.tree(worker)[0].pid}"
        self._require(lambda: fleet.instance.sql(CAME_BACK, [executor, now]), every=0.5)
        self.kills[CUT] += 1
        self._log(f"{worker} is working again.")

    def _planned(self):
        return Counter((CUT if victim == "link" else victim) for victim in (*self.victims, PROMOTED) * self.plan.rounds)

    def _gather(self):
        self.kills[PROMOTED] = self.fleet.cluster.promotions()
        return super()._gather()
