"""What a worker process is told to do, and the one effect that every worker has."""

import json
import os
import sys
from dataclasses import asdict, dataclass
from typing import Any, Self

import httpx

AMOUNT = "40.00"


@dataclass(frozen=True)
class Job:
    order: str
    ledger_url: str
    keys_honoured: bool
    recovering: bool = False

    @classmethod
    def given(cls) -> Self:
        return cls(**json.loads(sys.argv[1]))

    def command(self, worker: str) -> list[str]:
        return [sys.executable, "-m", f"{__package__}.{worker}", json.dumps(asdict(self))]

    def refund(self, amount: str, idempotency_key: str) -> Any:
        reply = httpx.post(
            f"{self.ledger_url}/effects",
            params={"order": self.order, "keys": "honoured" if self.keys_honoured else "ignored"},
            headers={"Idempotency-Key": idempotency_key},
            json={"reference": self.order, "amount": amount},
            timeout=None,
            trust_env=False,
        )
        return reply.raise_for_status().json()


def peer_database() -> str:
    return os.environ["PEER_DATABASE_URL"]
