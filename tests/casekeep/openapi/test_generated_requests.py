"""Schemathesis sends what the OpenAPI document allows, and what it forbids, to every operation."""

import json
import socket
from collections import defaultdict

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.db import connection, transaction
from hypothesis import HealthCheck, Phase, settings
from schemathesis.checks import not_a_server_error
from schemathesis.generation.hypothesis.builder import HypothesisTestConfig, HypothesisTestMode, create_test
from schemathesis.specs.openapi import checks

from tests.casekeep.openapi.stage import Stage, made_real
from tests.support.callbacks import signed

SEED = 1
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def offline(monkeypatch):
    """Generated input holds URLs. Nothing in this process can look one up or connect; libpq has its own sockets."""

    def refuse(*arguments, **options):
        raise OSError("This test has no network.")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket.socket, "connect_ex", refuse)


class Fuzzer:
    def __init__(self, stage):
        self.stage, self.statuses = stage, defaultdict(set)

    def send(self, case):
        """As generated, then with real identifiers in its path, and then in its fields too."""
        operation = case.operation
        values = self.stage.values_for(operation.definition.raw["operationId"])
        self._check(case)
        if case.path_parameters:
            case.path_parameters = {name: values[name] for name in case.path_parameters}
            self._check(case)
        real = made_real(case.body, values), made_real(dict(case.query or {}), values)
        if real != (case.body, dict(case.query or {})):
            case.body, case.query = real
            self._check(case)

    def _check(self, case):
        sent = {"headers": {"Authorization": f"Bearer {self.stage.caller.token}"}}
        if "/callbacks/" in case.path and isinstance(case.body, dict):
            body = json.dumps(case.body, default=repr)
            sent = {"data": body, "headers": signed(body)}
        # Each request meets the same state, and wakes no job.
        with transaction.atomic():
            response = case.call(**sent)
            case.validate_response(response, checks=CHECKS)
            connection.check_constraints()
            transaction.set_rollback(True)
        self.statuses[case.operation.label].add(response.status_code)


@pytest.fixture
def fuzzer(offline, world, things, stub, settings, tmp_path):
    settings.ERASURE_LEDGER = tmp_path / "ledger"
    destination = stub((200, {}))
    yield Fuzzer(Stage(world, things, destination.url))
    assert destination.heard == [], "A call got out."


@pytest.fixture
def api(fuzzer, monkeypatch):
    # The end of a request would close the connection that holds the test's transaction.
    monkeypatch.setattr(connection, "close_if_unusable_or_obsolete", lambda: None)
    config = schemathesis.Config.from_dict({"seed": SEED, "generation": {"with-security-parameters": False}})
    return schemathesis.openapi.from_wsgi("/api/v1/schema", WSGIHandler(), config=config)


@pytest.mark.parametrize(
    ("mode", "examples"),
    [
        pytest.param(HypothesisTestMode.FUZZING, 2, id="briefly"),
        pytest.param(HypothesisTestMode.FUZZING, 25, id="at length", marks=pytest.mark.long),
        pytest.param(HypothesisTestMode.COVERAGE, 1, id="at each boundary", marks=pytest.mark.long),
    ],
)
def test_no_request_meets_a_server_error_or_an_undocumented_reply(api, fuzzer, mode, examples, subtests):
    limits = settings(
        max_examples=examples,
        deadline=None,
        database=None,
        phases=[Phase.explicit, Phase.generate],
        suppress_health_check=HealthCheck,
    )
    # Schemathesis's own way to take a schema from a fixture does not run on this pytest.
    config = HypothesisTestConfig(api.config, [mode], explicit_settings=limits, seed=SEED)
    for operation in (found.ok() for found in api.get_all_operations()):
        fuzzer.stage.renew_lease()
        # Otherwise the stage's own deferred constraints are checked again after every request.
        connection.check_constraints()
        with subtests.test(operation.label):
            create_test(operation=operation, test_func=lambda case: fuzzer.send(case), config=config)()
    unreached = [label for label, statuses in fuzzer.statuses.items() if min(statuses) >= 300]
    # A few need a rare mix of fields. More than that means that the stage no longer fits the API.
    assert len(unreached) <= len(fuzzer.statuses) // 10, unreached
