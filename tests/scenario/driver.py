"""What the scenario asks of a driver, which is a module in `drivers/` with `def run(task: Task) -> Report`.

`run` is one life of an agent's process. It carries on from whatever an earlier run with the same `reference` saved,
in Casekeep or in `folder`, and returns when the agent pauses or its model has heard the tool's answer. It never waits.

The agent has one tool, `refund(order, amount)`, guarded with the destination "shop", the subject `order`, the amount
`amount` and the currency "USD", and with no readback. The tool's body is `Task.refund`. The model is scripted: it asks
for `refund` with `arguments` under `call_id`, and once it has the tool's answer, it stops.

The module is imported once, and each run is a fork of that process, in a process group of its own. So import and warm
up at the top of the module, but start no thread or event loop there. The whole group may get SIGKILL while the tool
runs, and the next run must take the case over. CASEKEEP_URL and CASEKEEP_TOKEN are set in each run.
"""

from dataclasses import dataclass
from typing import Literal

import httpx


@dataclass(frozen=True)
class Task:
    workflow: str
    reference: str
    """The case's reference, and the conversation's ID."""
    folder: str
    """For the framework's saved state. Each reference has its own, which is empty at first."""
    call_id: str
    arguments: dict[str, str]
    """Such as {"order": "order-1", "amount": "40.00"}.

    If they differ from those of the paused call, the agent must now ask for these: edit the saved call, or ask anew.
    """
    shop_url: str

    def refund(self, order, amount):
        """The tool's body. In another language: POST {"reference": order, "amount": amount} to `shop_url`."""
        body = {"reference": order, "amount": str(amount)}
        # The address is plain HTTP, and loading the certificates would cost more than the rest of a run.
        return httpx.post(self.shop_url, json=body, timeout=60, trust_env=False, verify=False).raise_for_status().json()


@dataclass(frozen=True)
class Report:
    status: Literal["done", "paused", "not done"]
    """`done` if the model got a result. `paused` if the call waits, for a reviewer or for reconciliation: the
    framework paused, or where there is no pausing, the model was told to wait. `not done` for any other error.
    """
    heard: str = ""
    """The tool's answer as the model got it, if it got one."""
