"""Asking people a question, and answering theirs."""

import time
from collections.abc import Sequence
from uuid import UUID

from casekeep_client import feed
from casekeep_client.session import CaseSession
from casekeep_client.shapes import Question
from casekeep_client.steps import Steps


def ask(session: CaseSession, text: str, choices: Sequence[str], wait: float) -> Steps[Question]:
    body = {"text": text, "choices": [choices] if isinstance(choices, str) else list(choices)}
    question = Question.read((yield from session.transport.request("POST", f"{session.path}/questions", body)))
    return (yield from read(session, question.id, wait)) if wait > 0 else question


def read(session: CaseSession, id: str | UUID, wait: float) -> Steps[Question]:
    path = f"/questions/{UUID(str(id))}"

    def is_open() -> Steps[bool]:
        return Question.read((yield from session.transport.request("GET", path))).status == "open"

    if wait > 0:
        yield from feed.wait_while(session.transport, session.id, is_open, until=time.monotonic() + wait)
    return Question.read((yield from session.transport.request("GET", path)))


def answer(session: CaseSession, id: str | UUID, text: str) -> Steps[Question]:
    path = f"/questions/{UUID(str(id))}/answer"
    return Question.read((yield from session.transport.request("POST", path, {"text": text})))
