"""DATABASE_URL, read by libpq itself, so that every form that `psql` takes works here."""

from typing import Any

import psycopg
from django.core.exceptions import ImproperlyConfigured
from psycopg.conninfo import conninfo_to_dict

DJANGO_NAMES = {"dbname": "NAME", "user": "USER", "password": "PASSWORD", "host": "HOST", "port": "PORT"}


def parse_database_url(url: str) -> dict[str, Any]:
    try:
        options = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        options = {}  # Its message would repeat the password.
    if not options.get("dbname"):
        raise ImproperlyConfigured(
            "DATABASE_URL must name a PostgreSQL database, as in postgresql://USER:PASSWORD@HOST:5432/NAME. "
            "Unset it to use a private one."
        )
    named = {django: options.pop(libpq, "") for libpq, django in DJANGO_NAMES.items()}
    return {"ENGINE": "core.db.postgres", **named, "OPTIONS": options}
