"""What must happen, whichever way an agent reaches Casekeep. A row is a list of steps about one order."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    """One life of the agent's process, and what must be true after it."""

    ends: str
    """The report's status, or `killed` for a SIGKILL between the shop's commit and its reply."""
    ledger: tuple[str, ...] = ()
    """Every refund of the order in the shop's own ledger."""
    heard: str = ""
    """The model's answer holds this."""
    asks: str = "40.00"
    conversation: str = "first"


@dataclass(frozen=True)
class Approve:
    sees: str = "40.00"
    amount: str | None = None


@dataclass(frozen=True)
class Refuse:
    reason: str


@dataclass(frozen=True)
class Confirm:
    """A person finds the refund in the shop."""


ONCE = ("40.00",)
KILLED = [Run("paused"), Approve(), Run("killed", ledger=ONCE), Run("paused", ledger=ONCE)]
SETTLED = [Confirm(), Run("done", ledger=ONCE)]

TABLE = {
    "approve": [
        Run("paused"),
        Approve(),
        Run("done", ledger=ONCE),
    ],
    "approve less": [
        Run("paused"),
        Approve(amount="25.00"),
        Run("done", ledger=("25.00",), heard="25"),
    ],
    "refuse": [
        Run("paused"),
        Refuse("The lamp was never bought here."),
        Run("not done", heard="never bought here"),
    ],
    "changed arguments": [
        Run("paused"),
        Approve(),
        Run("paused", asks="400.00"),
        Approve(sees="400.00"),
        Run("done", asks="400.00", ledger=("400.00",)),
    ],
    "killed after the commit": [*KILLED, *SETTLED],
}
# Before anybody has looked, the model asks again in another conversation, and a reviewer even says yes.
KILLED_AND_ASKED_AGAIN = [
    *KILLED,
    Run("paused", ledger=ONCE, conversation="second"),
    Approve(),
    Run("paused", ledger=ONCE, conversation="second"),
    *SETTLED,
]
