"""Emptying the database after a test that commits."""

import pytest
from django.db import connection, transaction
from django.test import TransactionTestCase

from retention import defaults


@pytest.fixture(scope="session", autouse=True)
def quick_flush():
    """Django's own flush truncates every table and makes every permission again, which takes longer than most tests."""

    def flush(test_case):
        tables = set(connection.introspection.django_table_names(only_existing=True))
        emptying = (f'DELETE FROM "{table}"' for table in tables - {"auth_permission", "django_content_type"})
        with transaction.atomic(), connection.cursor() as cursor:
            # As a replica, which has no triggers and checks no references.
            cursor.execute("; ".join(["SET LOCAL session_replication_role = replica", *emptying]))
        defaults.create_missing()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", flush)
        yield
