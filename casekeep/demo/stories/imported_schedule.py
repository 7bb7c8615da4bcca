"""Privacy staff import the finance team's schedule. One row sets no period, so its class is marked."""

from datetime import timedelta

from casekeep.demo.stage import Stage
from core.actions.actors import named
from retention.actions.classes import import_schedule
from retention.schedule.reading import read_schedule

STARTED_AGO = timedelta(days=3)
SCHEDULE = b"""Series number,Record series title,Retention period,Disposition
FIN-101,Till reports,FE+3,Destroy
FIN-102,Returns policy,US+1,Destroy
FIN-103,Budget working notes,AV,Destroy
"""


def run(scenario: Stage) -> None:
    import_schedule(schedule=read_schedule(SCHEDULE), by=named("privacy"))
