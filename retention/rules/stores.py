"""A vector store that Casekeep changes itself: its settings, and what can go wrong with it."""

import ipaddress
import re
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr, Strict

from core.rules import addresses
from core.rules.types import Request, storable

PGVECTOR = "pgvector"
# The type of the message that tries new settings.
CHECK = "store.check"


def _host(host: str) -> str:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        # PostgreSQL's client reads a slash as a local socket, and a comma as a list of hosts.
        if not re.fullmatch(r"\w[\w.-]*", host, re.ASCII):
            raise ValueError("Give a host name or an IP address alone, such as vectors.example.com.") from None
        return host.lower()
    if addresses.is_refused(host):
        raise ValueError("Link-local, multicast and metadata addresses are refused. Give the server's own address.")
    return host


def _printable(name: str) -> str:
    if not name.isprintable():
        raise ValueError("Remove the characters that cannot be printed.")
    return name


def _password(password: SecretStr) -> SecretStr:
    storable(password.get_secret_value())
    return password


_Identifier = Annotated[str, Field(min_length=1, max_length=127), AfterValidator(_printable)]


class PgvectorTable(Request):
    """Where embeddings are kept."""

    host: Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_host)]
    port: Annotated[int, Strict(), Field(ge=1, le=65535)] = 5432
    database: _Identifier
    user: _Identifier
    sslmode: Literal["verify-full", "require", "disable"] = "verify-full"
    table: _Identifier
    """Its exact name, perhaps after a schema and a dot. It must have a vector column."""
    column: _Identifier
    """The column with the identifier of the record that a row was made from, or with a list of them."""
    key: _Identifier | None = None
    """If that column is JSON, the key that holds the identifier."""
    restricted_column: _Identifier | None = None
    """A boolean column to set while a record is restricted. With none, a restriction deletes the rows."""


class PgvectorSettings(PgvectorTable):
    # Required, or PostgreSQL's client would look for one of the operator's.
    password: Annotated[SecretStr, Field(min_length=1, max_length=2000), AfterValidator(_password)]


class Trouble(StrEnum):
    NO_CONNECTION = "no_connection"
    NO_TLS = "no_tls"
    NO_LOGIN = "no_login"
    NO_TABLE = "no_table"
    NO_VECTORS = "no_vectors"
    NO_COLUMN = "no_column"
    WRONG_KEY = "wrong_key"
    NO_FLAG = "no_flag"
    NOT_ALLOWED = "not_allowed"
    READ_ONLY = "read_only"
    REFERENCED = "referenced"
    TOO_SLOW = "too_slow"
    FAILED = "failed"
    NOT_CHANGED = "not_changed"
    NO_COPIES = "no_copies"


class StoreError(Exception):
    """It holds only a code, since a database's own messages can quote its rows."""

    def __init__(self, trouble: str) -> None:
        super().__init__(trouble)
        self.trouble = trouble


_REMEDIES = {
    Trouble.NO_CONNECTION: "The server did not answer. Check the host and the port.",
    Trouble.NO_TLS: "The server's TLS does not suit the chosen mode, or its certificate is not trusted.",
    Trouble.NO_LOGIN: "The server refused the login. Check the database, the user and the password.",
    Trouble.NO_TABLE: "There is no such table. Check its schema and letter case. A view will not do.",
    Trouble.NO_VECTORS: "The table has no vector column. Name the table that holds the embeddings.",
    Trouble.NO_COLUMN: "The table has no such column of type uuid, text or JSON. Check its name.",
    Trouble.WRONG_KEY: "A JSON column needs a key, and any other column takes none.",
    Trouble.NO_FLAG: "The restriction column is missing, or is not boolean.",
    Trouble.NOT_ALLOWED: "The user may not change every row. Grant SELECT and DELETE, UPDATE for a restriction "
    "column, and BYPASSRLS if the table has row security.",
    Trouble.READ_ONLY: "The server is read-only. Give the primary's address.",
    Trouble.REFERENCED: "Another table refers to these rows. Give its foreign key ON DELETE CASCADE.",
    Trouble.TOO_SLOW: "The server took too long. Index the column, and look for a lock on the table.",
    Trouble.FAILED: "The server refused the statement. Its log says why.",
    Trouble.NOT_CHANGED: "The rows were unchanged when read back. Look for a trigger, or a job that writes them again.",
    Trouble.NO_COPIES: "None of the registered copies is in this table, so it may be the wrong one. "
    "Check the settings, or confirm by hand.",
    "private_address": "Its address is private. Ask the operator to list its host in CASEKEEP_WEBHOOK_HOSTS.",
    "unreachable": "Its host could not be reached. Check the address.",
    "unreadable": "Its settings were encrypted with a key that is gone. Set it up again.",
}


def trouble_words(trouble: str) -> str:
    """What went wrong at a holder's last try, and what to do."""
    return _REMEDIES.get(trouble) or f"The last try failed: {trouble.replace('_', ' ')}."
