"""The messages of the pi coding agent."""

from casekeep.integrations.transcripts.events import Event
from casekeep.integrations.transcripts.formats.common import Message, kind_of, read_call
from casekeep.integrations.transcripts.values import keyword

# A `bashExecution` is a command that the user ran, and not the agent. The rest are written by pi or an extension.
HOST_ROLES = frozenset({"bashexecution", "custom", "hookmessage", "branchsummary", "compactionsummary"})


def rewrite(message: Message) -> list[Message] | None:
    if keyword(message.get("role")) in HOST_ROLES and not message.get("tool_calls"):
        return [{"role": "system", "content": message.get("content")}]
    return None


def read_part(part: Message, role: str) -> list[Event] | None:
    return [read_call(part, role)] if kind_of(part) == "toolcall" else None
