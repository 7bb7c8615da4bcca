"""The staff pages with few cases and with many: two databases on one PostgreSQL, and a web server for each."""

import argparse
import random
import re
import shutil
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
from psycopg.conninfo import make_conninfo

from benchmarks import bulk_cases, first_views
from benchmarks.report import Report
from benchmarks.web import signed_in, web_server
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.postgres import Cluster
from tests.drills.faults.running import throw_away_instance
from tests.support.instance import Instance

WARM_UP, ROUNDS = 3, 40
# How many of the worst first views are reported.
WORST_SHOWN = 10
PASSWORD = "casekeep-demo"
# Cases that sent a refund, with the order number that only they have.
SAMPLE = r"""
SELECT c.id, substring(convert_from(r.body, 'UTF8') FROM 'order (no\w+)')
FROM cases_case c JOIN retention_record r ON r.id = c.task_id
WHERE c.id IN (SELECT case_id FROM cases_attempt) AND position('SERIAL' IN r.body) = 0 ORDER BY c.id LIMIT %s
"""
# Who opens each page, its address, what shows that it has data, and how often that must be there.
PAGES = {
    "inbox": ("reviewer", "/inbox/", r"Look into the \w+ in order", 40),
    "case list": ("reviewer", "/cases/", r"Look into the \w+ in order", 50),
    "case page": ("reviewer", "/cases/{case}/", "in order {order}", 1),
    "search for a rare word": ("reviewer", "/cases/?q={order}", "in order {order}", 1),
    "search for a common word": ("reviewer", "/cases/?q=lamp", "Look into the lamp", 50),
    "metrics": ("manager", "/metrics/", r"\d per case", 2),
}


def compare(report, *, small):
    with throw_away_instance() as instance, sample_database(instance) as database, ExitStack() as stack:
        sizes = {"small": small, "large": 10 * small}
        sites = {size: Site(stack, instance, create_database(database, size, cases)) for size, cases in sizes.items()}
        for site in sites.values():
            site.call("staff_pages", "keep_totals")
        _report(report, "page", interleave(sites, ROUNDS))
        _report(report, "first_view", first_views.measure(sites))


def _report(report, kind, timed):
    shown = {f"{kind}: {name}": seconds for name, seconds in list(timed.items())[:WORST_SHOWN]}
    for name, seconds in shown.items():
        report.compare(name, seconds["large"], seconds["small"])
    report.take_worst(f"{kind}_at_10x", among=shown)
    report.sizes[f"{kind}s"] = len(timed)


def interleave(sites, rounds):
    """Seconds for each main page at each size. Every round opens each once, in a new order, and takes another case."""
    samples = {page: {size: [] for size in sites} for page in PAGES}
    requests, rng = [(page, size) for page in PAGES for size in sites], random.Random(1)
    for number in range(WARM_UP + rounds):
        for page, size in rng.sample(requests, len(requests)):
            seconds = sites[size].open(page, number)
            if number >= WARM_UP:
                samples[page][size].append(seconds)
    return samples


@contextmanager
def database_of(instance):
    """Keep its PostgreSQL up, and nothing else. Yields the database's address."""
    home = Home(instance.home)
    # A database that is there before its key is taken for one whose key was lost.
    home.secret_key()
    cluster = Cluster(home)
    with cluster.in_use():
        settings = cluster.django_settings()
        yield make_conninfo(
            host=settings["HOST"], port=settings["PORT"], user=settings["USER"], dbname=settings["NAME"]
        )


@contextmanager
def sample_database(instance):
    with database_of(instance) as database:
        _call(instance, "sample_cases", "make")
        yield database


def _call(instance, module, function):
    command = f"from benchmarks.{module} import {function}; {function}()"
    return instance.run("shell", "--no-imports", "--command", command).stdout


def create_database(database, name, cases):
    """The address of a new database with that many cases."""
    with psycopg.connect(database, autocommit=True) as session:
        session.execute(f"CREATE DATABASE {name} TEMPLATE {session.info.dbname}")
    url = make_conninfo(database, dbname=name)
    bulk_cases.multiply(url, cases)
    return url


def shows_data(page, text, order):
    _, _, pattern, minimum = PAGES[page]
    return len(re.findall(pattern.format(order=order), text)) >= minimum


class Site:
    def __init__(self, stack, instance, database):
        # With one ledger for both, each database would be behind whatever the other wrote.
        folder = Path(stack.enter_context(TemporaryDirectory()))
        for file in instance.home.glob("erasure-ledger.*"):
            shutil.copy(file, folder)
        own = {"DATABASE_URL": database, "CASEKEEP_LEDGER": str(folder / "erasure-ledger.jsonl")}
        self.call = partial(_call, Instance(instance.home, env=own))
        port = stack.enter_context(web_server(instance.env | own))
        sign_in = partial(signed_in, f"http://127.0.0.1:{port}", password=PASSWORD)
        self.browsers = {
            name: stack.enter_context(sign_in(name)) for name in ("reviewer", "manager", "privacy", "admin")
        }
        with psycopg.connect(database) as session:
            self.cases = [{"case": case, "order": order} for case, order in session.execute(SAMPLE, [WARM_UP + ROUNDS])]

    def open(self, page, number):
        person, path, _, _ = PAGES[page]
        case = self.cases[number % len(self.cases)]
        began = time.perf_counter()
        response = self.browsers[person].get(path.format(**case))
        seconds = time.perf_counter() - began
        assert shows_data(page, response.text, case["order"]), (page, response.status_code)
        return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.pages", description=__doc__)
    parser.add_argument("--small", type=int, default=10_000, help="the cases in the smaller database")
    compare(Report(), small=parser.parse_args().small)
