"""Losing a destination's response, by changing the sender's report of it into one of silence.

It is done here, and not in the client, so that it works for an agent in any process and any language.
"""

import io
import json
import re
import threading
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.db import close_old_connections

from cases.models import Attempt
from cases.rules.vocabulary import Kind, Result

REPORT = re.compile(r"/api/v1/attempts/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/report")
SILENCE = json.dumps({"result": Result.NO_RESPONSE, "error": "The test lost the response."}).encode()


class LosingResponses:
    """WSGI middleware. `wanted` has an action for each response that is yet to be lost, or None for any action."""

    def __init__(self, application: WSGIApplication) -> None:
        self.wanted: list[str | None] = []
        self._application, self._lock = application, threading.Lock()
        # A report may be repeated, and must not get through the second time.
        self._lost: set[str] = set()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["REQUEST_METHOD"] == "POST" and (report := REPORT.fullmatch(environ["PATH_INFO"])):
            body = environ["wsgi.input"].read()
            if _tells_of_an_answer(body) and self._loses(report[1]):
                body = SILENCE
            environ = environ | {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
        return self._application(environ, start_response)

    def _loses(self, attempt_id: str) -> bool:
        with self._lock:
            if self.wanted and attempt_id not in self._lost:
                close_old_connections()
                unreported = Attempt.objects.filter(pk=attempt_id, kind=Kind.WRITE, reported="")
                action = unreported.values_list("revision__action", flat=True).first()
                if action and (action in self.wanted or None in self.wanted):
                    self.wanted.remove(action if action in self.wanted else None)
                    self._lost.add(attempt_id)
            return attempt_id in self._lost


def _tells_of_an_answer(body: bytes) -> bool:
    try:
        return json.loads(body)["result"] in (Result.ACCEPTED, Result.REJECTED)
    except (ValueError, TypeError, KeyError):
        return False
