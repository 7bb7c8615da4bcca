"""Leaving the database as new after each test."""

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.test import TransactionTestCase

from retention import defaults
from tests.support import live_server

KEPT = {"auth_permission", "django_content_type", "django_migrations"}
MAX_BYTES = 8 * 1024 * 1024
FORGET_STATISTICS = "DELETE FROM pg_statistic WHERE starelid IN (SELECT relid FROM pg_stat_user_tables)"
# A rollback undoes neither the space that rows took, nor what ANALYZE noted of a table's size.
IS_WORN = """
    SELECT sum(pg_relation_size(oid)) > %s OR max(reltuples) >= 0 FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND relname <> ALL(%s)
"""


@pytest.fixture(scope="session", autouse=True)
def quick_flush():
    """Django's own flush truncates every table and makes every permission again, which takes longer than most tests.

    It also closes the connection, and a new one has to read the catalogue and plan every statement again.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(TransactionTestCase, "_fixture_teardown", delete_rows)
        patch.setattr(TransactionTestCase, "_post_teardown", tear_down)
        yield


def tear_down(test_case):
    live_server.wait_until_idle()
    test_case._fixture_teardown()
    with connection.cursor() as cursor:
        cursor.execute(IS_WORN, [MAX_BYTES, list(KEPT)])
        if cursor.fetchone()[0]:
            empty(f"TRUNCATE {', '.join(tables())}", FORGET_STATISTICS)


def delete_rows(test_case):
    empty(*(f"DELETE FROM {table}" for table in tables()))


def tables():
    names = {model._meta.db_table for model in apps.get_models(include_auto_created=True) if model._meta.managed}
    return [f'"{name}"' for name in sorted(names - KEPT)]


def empty(*statements):
    with transaction.atomic(), connection.cursor() as cursor:
        # As a replica, which has no triggers and checks no references.
        cursor.execute("; ".join(["SET LOCAL session_replication_role = replica", *statements]))
    defaults.create_missing()
