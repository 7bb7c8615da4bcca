import socket
import subprocess
import sys
from contextlib import contextmanager

from benchmarks.bare import TABLES
from casekeep.embedded.services import answers
from tests.support.instance import CHECKOUT, eventually


@contextmanager
def serving(instance):
    """A second web server for a running installation, set up like its own. Yields the port."""
    instance.sql(TABLES)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["--config=python:casekeep.gunicorn_config", f"--bind=fd://{listener.fileno()}"]
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options],
            env=instance.env | {"DJANGO_SETTINGS_MODULE": "benchmarks.bare.settings"},
            cwd=CHECKOUT,
            pass_fds=[listener.fileno()],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        try:
            port = listener.getsockname()[1]
            eventually(lambda: answers(port), "the benchmark's web server")
            yield port
        finally:
            server.terminate()
            server.wait()
