"""Web servers for the benchmark, set up like Casekeep's own, and people signed in to them."""

import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx

from casekeep.operations.embedded.services import answers
from tests.support.instance import CHECKOUT, eventually


@contextmanager
def web_server(env):
    """Yields the port."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["--config=python:casekeep.gunicorn_config", f"--bind=fd://{listener.fileno()}"]
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options],
            env=env,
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


@contextmanager
def signed_in(url, name, password):
    with httpx.Client(base_url=url, timeout=300, trust_env=False) as browser:
        browser.get("/accounts/login/")
        form = {"username": name, "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        assert browser.post("/accounts/login/", data=form).is_redirect, f"{name} could not sign in"
        yield browser
