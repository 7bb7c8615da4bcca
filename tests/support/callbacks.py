"""Signing and posting callbacks, as a destination would."""

import json
from datetime import UTC, datetime
from uuid import uuid4

from django.test import Client
from standardwebhooks import Webhook

from core.db import clock
from core.rules.signing import new_secret
from tests.support.world import Reply

SECRET = new_secret()


def signed(body, *, secret=SECRET, id=None, at=None):
    id, at = id or f"msg_{uuid4().hex}", at or datetime.now(UTC)
    signature = Webhook(secret).sign(id, at, body)
    return {"webhook-id": id, "webhook-timestamp": str(int(at.timestamp())), "webhook-signature": signature}


def event(attempt=None, status="succeeded", *, at=None, **data):
    key = {"idempotency_key": attempt["idempotency_key"]} if attempt else {}
    stamp = (at or clock.now()).isoformat()
    return json.dumps({"type": "refund.updated", "timestamp": stamp, "data": {"status": status, **key, **data}})


def deliver(body, headers=None, *, to="payments", **signing):
    headers = signed(body, **signing) if headers is None else headers
    return Reply(Client().post(f"/api/v1/callbacks/{to}", body, "application/json", headers=headers))
