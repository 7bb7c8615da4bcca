"""Readies a database of copied cases for its pages, and lists them all. It runs inside Casekeep."""

import json
from contextlib import ExitStack

from django.db import connection
from django.test import override_settings

from casekeep.dashboard.metrics.catalogue import METRICS
from casekeep.dashboard.metrics.totals import keeping
from cases.actions import todos
from core.actions.actors import named
from core.db import clock
from tests.browser.test_every_page import admin_rows
from tests.support import routes
from tests.support.world import Caller, World

WORKFLOW = "staff-pages"
FILTERED = [
    "/cases/?attention=needed",
    "/metrics/?workflow=refunds",
    "/metrics/money/effects/?currency=EUR&standing=confirmed&by=agent&group=support-agent",
    *(f"/metrics/{key}/" for key in METRICS),
]


class ApartWorld(World):
    def open(self, *keys, **fields):
        return super().open(*keys, workflow=WORKFLOW, **fields)


def keep_totals():
    """Do what the `totals` job would have done as the cases came."""
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO metrics_change SELECT id, 0 FROM cases_case ON CONFLICT DO NOTHING")
        while keeping.work_batch():
            pass
        cursor.execute(
            "VACUUM ANALYZE metrics_change, metrics_recount, metrics_series, metrics_casetotal, metrics_total, "
            "metrics_waitingitem"
        )


@override_settings(ALLOWED_HOSTS=["testserver"], CELERY_BROKER_URL="memory://localhost/")
def print_paths():
    """Make one of everything that a route can name, and print each route's address."""
    with ExitStack() as shifts:
        world = ApartWorld(shifts)
        for name in ("reviewer", "manager", "privacy", "admin"):
            setattr(world, name, Caller(named(name)))
        things = routes.make_things(world, sampled=WORKFLOW)
    # A new reviewer and a freeze make every open case due, and no worker is here to go through them.
    while todos.follow_journal():
        pass
    todos.due(clock.now()).delete()
    todos.refresh([things["case_id"]])
    # A new service level does the same to every waiting item.
    while keeping.work_items_batch():
        pass
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE metrics_itemchange, metrics_waitingitem")
    paths = {f"/{route}": routes.fill(route, things) for route in routes.pages()}
    paths |= {f"/{'/'.join(path.split('/')[1:4])}/<row>/": path for path in admin_rows(named("admin"))}
    print(json.dumps(paths | {path: path for path in FILTERED}))
