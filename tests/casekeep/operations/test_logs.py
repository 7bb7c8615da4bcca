import logging

import pytest
from celery import current_app
from django.db import DataError, connection

from casekeep.operations.monitoring.logs import ContentFreeFormatter

CONTENT = "pat@example.com"


@pytest.fixture
def logged(caplog):
    return lambda: "\n".join(map(ContentFreeFormatter().format, caplog.records))


def test_an_exception_is_logged_with_its_type_and_place_but_not_the_data(db, logged):
    with pytest.raises(DataError, match=CONTENT) as caught, connection.cursor() as cursor:
        cursor.execute("SELECT %s::uuid", [CONTENT])
    logging.getLogger("casekeep").error("It failed", exc_info=caught.value)
    assert CONTENT not in logged()
    assert all(part in logged() for part in ["DataError", "SQLSTATE 22P02", "test_logs.py"])


def test_a_failed_task_is_logged_without_the_data(logged):
    @current_app.task(shared=False)
    def fail():
        raise ValueError(CONTENT)

    fail.apply()
    assert "ValueError" in logged()
    assert CONTENT not in logged()
