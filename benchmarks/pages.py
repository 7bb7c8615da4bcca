"""The main pages with few cases and with many: two databases on one PostgreSQL, and a web server for each."""

import random
import re
import time
from contextlib import ExitStack, contextmanager
from functools import partial

import psycopg
from psycopg.conninfo import make_conninfo

from benchmarks import crowd
from benchmarks.web import signed_in, web_server
from casekeep.embedded.home import Home
from casekeep.embedded.postgres import Cluster
from tests.drill.running import throw_away_instance

WARM_UP = 3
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


def measure(small, large, rounds):
    """Seconds for each page at each size. Every round opens each once, in a new order, and takes another case."""
    with throw_away_instance() as instance, specimens_in(instance) as database, ExitStack() as stack:
        sites = {}
        for size, cases in {"small": small, "large": large}.items():
            url = crowded(database, size, cases)
            port = stack.enter_context(web_server(instance.env | {"DATABASE_URL": url}))
            sites[size] = Site(stack, port, url, WARM_UP + rounds)
        return interleave(sites, rounds)


def interleave(sites, rounds):
    samples = {page: {size: [] for size in sites} for page in PAGES}
    turns, chance = [(page, size) for page in PAGES for size in sites], random.Random(1)
    for number in range(WARM_UP + rounds):
        for page, size in chance.sample(turns, len(turns)):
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
def specimens_in(instance):
    with database_of(instance) as database:
        instance.run("shell", "--no-imports", "--command", "from benchmarks.specimens import make; make()")
        yield database


def crowded(database, name, cases):
    """The address of a new database with that many cases."""
    with psycopg.connect(database, autocommit=True) as session:
        session.execute(f"CREATE DATABASE {name} TEMPLATE {session.info.dbname}")
    url = make_conninfo(database, dbname=name)
    crowd.multiply(partial(psycopg.connect, url), cases)
    return url


def shows_data(page, text, order):
    _, _, sign, least = PAGES[page]
    return len(re.findall(sign.format(order=order), text)) >= least


class Site:
    def __init__(self, stack, port, database, cases):
        sign_in = partial(signed_in, f"http://127.0.0.1:{port}", password=PASSWORD)
        self.browsers = {name: stack.enter_context(sign_in(name)) for name in ("reviewer", "manager")}
        with psycopg.connect(database) as session:
            self.cases = [{"case": case, "order": order} for case, order in session.execute(SAMPLE, [cases])]

    def open(self, page, number):
        person, path, _, _ = PAGES[page]
        case = self.cases[number % len(self.cases)]
        began = time.perf_counter()
        response = self.browsers[person].get(path.format(**case))
        seconds = time.perf_counter() - began
        assert shows_data(page, response.text, case["order"]), (page, response.status_code)
        return seconds
