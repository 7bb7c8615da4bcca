"""Other people's servers, on loopback and with their own state, and a proxy that loses what it is told to."""

import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx

PASSWORD = "made-up-pässword"

# Its own command listens on every interface, and saves to one fixed file.
LOCALSTRIPE = """
import socket, sys
from aiohttp import web
from localstripe import resources, server
resources.Store.dump_to_disk = lambda self: None
web.run_app(server.app, sock=socket.socket(fileno=int(sys.argv[1])), print=None)
"""
RADICALE = """
import socket, sys
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from radicale import Application, config
settings = config.load()
settings.update({
    "auth": {"type": "htpasswd", "htpasswd_filename": "users", "htpasswd_encryption": "plain", "delay": "0"},
    "storage": {"filesystem_folder": "collections"},
}, "test")
server = WSGIServer(("127.0.0.1", 0), WSGIRequestHandler, bind_and_activate=False)
server.socket = socket.socket(fileno=int(sys.argv[1]))
server.server_name, server.server_port = server.socket.getsockname()
server.setup_environ()
server.set_app(Application(settings))
server.serve_forever()
"""


@contextmanager
def _serving(program, auth, **files):
    """A client of the server. Its socket listens already, so the first call waits until the server is up."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        with socket.create_server(("127.0.0.1", 0)) as listener:
            url, handle = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
            process = subprocess.Popen([sys.executable, "-c", program, str(handle)], cwd=folder, pass_fds=[handle])
        try:
            with httpx.Client(base_url=url, auth=auth, trust_env=False, timeout=60) as client:
                yield client
        finally:
            process.kill()
            process.wait()


def localstripe():
    return _serving(LOCALSTRIPE, ("sk_test_setup", ""))


def radicale():
    return _serving(RADICALE, ("support", PASSWORD), users=f"support:{PASSWORD}\n")


def drop_request(forward):
    return None


def drop_response(forward):
    forward()


def answer(status, **content):
    return lambda forward: httpx.Response(status, **content)


class Proxy(ThreadingHTTPServer):
    """`rules` maps a method to a function, which is given `forward` and returns a response, or None to hang up."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream, self.rules, self.calls = upstream, {}, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def count(self, method):
        return sum(call.command == method for call in self.calls)


@contextmanager
def proxy_to(upstream):
    with Proxy(upstream) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


class _Relay(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append(self)

        def forward():
            headers = dict(self.headers)
            return self.server.upstream.request(self.command, self.path, headers=headers, content=body, auth=None)

        rule = self.server.rules.get(self.command)
        if (response := rule(forward) if rule else forward()) is None:
            return
        self.send_response(response.status_code)
        for name in ("Content-Type", "ETag", "Retry-After", "Idempotent-Replayed"):
            if name in response.headers:
                self.send_header(name, response.headers[name])
        self.send_header("Content-Length", str(len(response.content)))
        self.end_headers()
        self.wfile.write(response.content)

    do_GET = do_POST = do_PUT = do_PROPFIND = do_REPORT = relay

    def log_message(self, *_):
        pass
