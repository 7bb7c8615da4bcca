"""A reviewer's inbox with 3,000 approvals and 600 other items waiting, beside the bare endpoint of the same server."""

import random
import re
import time
from collections import defaultdict
from functools import partial

import psycopg

from benchmarks import calls, pages
from benchmarks.bare import TABLES
from benchmarks.report import Report
from benchmarks.web import signed_in, web_server
from tests.drills.faults.running import throw_away_instance

# Enough for each of the server's threads to have planned its statements.
WARM_UP, ROUNDS = 30, 100
COPIES, APPROVALS = 100, 3000
SCENARIOS = [
    *["forgotten", "refunded", "answered", "handed", "finished"],
    *["waiting"] * (APPROVALS // COPIES),
    *["unknown", "unknown", "unverified", "in conflict", "due for review"],
]
# Each page's address, and how many rows it must show.
PAGES = {"first page": ("/inbox/", 48), "approvals": ("/inbox/?section=approvals", 50)}


def compare(report):
    with throw_away_instance() as instance, pages.database_of(instance) as samples:
        making = f"from benchmarks.sample_cases import make; make({SCENARIOS})"
        instance.run("shell", "--no-imports", "--command", making)
        token = instance.add_agent("bare")
        database = pages.create_database(samples, "inbox", COPIES * len(SCENARIOS))
        with psycopg.connect(database) as session:
            session.execute(TABLES)
            assert session.execute("SELECT count(*) FROM cases_todo WHERE kind = 'approval'").fetchone() == (APPROVALS,)
        env = instance.env | {"DATABASE_URL": database, "DJANGO_SETTINGS_MODULE": "benchmarks.bare.settings"}
        with web_server(env) as port, signed_in(f"http://127.0.0.1:{port}", "reviewer", pages.PASSWORD) as browser:
            seconds = _interleave(browser, calls.Worker(calls.Caller(port, token), None, opens_case=False))
    for name in (*PAGES, "next item"):
        report.compare(f"inbox: {name}", seconds[name], seconds["bare"])
    report.take_worst("inbox_vs_bare_endpoint", among=[f"inbox: {name}" for name in PAGES])


def _interleave(browser, worker):
    """Every round takes one of each, in a new order."""
    steps = {name: partial(_open, browser, *page) for name, page in PAGES.items()}
    steps |= {"next item": partial(_serve, browser), "bare": worker.bare}
    samples, rng = defaultdict(list), random.Random(1)
    for _ in range(WARM_UP + ROUNDS):
        for name in rng.sample(list(steps), len(steps)):
            samples[name].append(steps[name]())
    return {name: seconds[WARM_UP:] for name, seconds in samples.items()}


def _open(browser, path, rows):
    response, seconds = _get(browser, path)
    assert len(re.findall(r"Look into the \w+ in order", response.text)) == rows, (path, response.status_code)
    return seconds


def _serve(browser):
    """The item is freed again, so that each round finds the same queue."""
    response, seconds = _get(browser, "/inbox/next/?start=1")
    assert not response.headers["Location"].startswith("/inbox/")
    browser.get("/inbox/stop/")
    return seconds


def _get(browser, path):
    began = time.perf_counter()
    return browser.get(path), time.perf_counter() - began


if __name__ == "__main__":
    compare(Report())
