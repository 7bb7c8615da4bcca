"""Counting what a page or a call costs, in figures that do not depend on the machine's load."""

import sys
from dataclasses import dataclass

from django.db import connection
from django.test.utils import CaptureQueriesContext


def queries_for(client, path):
    with CaptureQueriesContext(connection) as queries:
        assert client.get(path).status_code == 200
    return len(queries)


@dataclass
class Cost:
    """The statements that were run, and the rows and bytes that the database sent back."""

    statements: int = 0
    rows: int = 0
    bytes: int = 0

    def __call__(self, execute, sql, parameters, many, context):
        returned = execute(sql, parameters, many, context)
        self.statements += 1
        if result := context["cursor"].cursor.pgresult:
            self.rows += result.ntuples
            cells = ((row, column) for row in range(result.ntuples) for column in range(result.nfields))
            self.bytes += sum(len(result.get_value(*cell) or b"") for cell in cells)
        return returned


def cost_of(work):
    with connection.execute_wrapper(cost := Cost()):
        work()
    return cost


def python_calls_in(work):
    """How often a Python function was entered or a generator resumed."""
    calls, earlier = 0, sys.getprofile()

    def count(frame, event, argument):
        nonlocal calls
        calls += event == "call"

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(earlier)
    return calls
