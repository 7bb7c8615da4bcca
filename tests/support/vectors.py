"""A real PostgreSQL with pgvector, from conda-forge. It listens on loopback only, and sends no telemetry."""

import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest
from django.conf import settings

from casekeep.operations.embedded import account, download
from casekeep.operations.embedded.home import Home
from tests.support.instance import eventually
from tests.support.ports import reserved_port

PASSWORD = "the store's password"
TABLE = "CREATE TABLE embeddings (id serial PRIMARY KEY, record uuid, text text, embedding vector(3), hidden boolean)"


class VectorStore:
    """The table `embeddings`, which is the holder `vectors`. `sql` acts as its owner, and Casekeep as `eraser`."""

    def __init__(self, world, connection):
        self.world, self.connection = world, connection
        login = {"host": "127.0.0.1", "port": connection.info.port, "database": "postgres", "sslmode": "disable"}
        self.settings = login | {"user": "eraser", "password": PASSWORD, "table": "embeddings", "column": "record"}

    def set_up(self, status=200, /, **changes):
        return self.world.privacy.put("/holders/vectors/pgvector", status, **self.settings | changes)

    def sql(self, statement, parameters=None):
        cursor = self.connection.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None

    def register(self, record_id):
        self.world.agent.post(f"/records/{record_id}/copies", holder="vectors")

    def embed(self, record_id, text):
        """Register a copy and write it, as a worker does."""
        self.register(record_id)
        self.sql("INSERT INTO embeddings (record, text, embedding) VALUES (%s, %s, '[1,2,3]')", [record_id, text])

    def texts(self):
        """All that a search by similarity finds, sorted."""
        return sorted(text for (text,) in self.sql("SELECT text FROM embeddings ORDER BY embedding <-> '[1,1,1]'"))


@pytest.fixture(scope="session")
def pgvector_server():
    """A superuser's connection."""
    remedy, home = "Check that this machine reaches conda-forge", Home(settings.CASEKEEP_HOME)
    programs = download.programs("postgresql", 17, home, title="pgvector", remedy=remedy, plugins=["pgvector"])
    folder = Path(tempfile.mkdtemp(prefix="casekeep-vectors-"))
    account.hand_over(folder)
    initdb = account.launch([programs / "initdb", "-D", folder, "-U", "owner", "-E", "UTF8", "--no-sync"])
    output, _ = initdb.communicate()
    assert initdb.returncode == 0, output
    (folder / "pg_hba.conf").write_text("local all owner trust\nhost all all 127.0.0.1/32 scram-sha-256\n")
    # PostgreSQL's package brings OpenSSL's.
    certify = [
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-noenc",
        "-subj",
        "/CN=127.0.0.1",
    ]
    account.launch(
        [programs / "openssl", *certify, "-keyout", folder / "server.key", "-out", folder / "server.crt"]
    ).communicate()
    place = reserved_port()
    port = place.getsockname()[1]
    command = [programs / "postgres", "-D", folder, "-k", folder, "-h", "127.0.0.1", "-p", str(port), "-F", "-l"]
    with place, account.launch(command, output=subprocess.DEVNULL) as server:
        try:
            address = f"host={folder} port={port} user=owner dbname=postgres"
            eventually(lambda: server.poll() is not None or psycopg.pq.PGconn.ping(address.encode()) == 0, "pgvector")
            with psycopg.connect(address, autocommit=True) as connection:
                connection.execute("CREATE EXTENSION vector SCHEMA pg_catalog")
                connection.execute(psycopg.sql.SQL("CREATE ROLE eraser LOGIN PASSWORD {}").format(PASSWORD))
                yield connection
        finally:
            server.send_signal(signal.SIGQUIT)
    shutil.rmtree(folder)


@pytest.fixture
def vector_store(world, pgvector_server):
    store = VectorStore(world, pgvector_server)
    store.sql(
        "DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO eraser;"
        f"ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT, UPDATE, DELETE ON TABLES TO eraser; {TABLE}"
    )
    store.set_up()
    return store
