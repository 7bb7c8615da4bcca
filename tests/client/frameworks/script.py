"""What a scripted model does, in no framework's terms."""

from dataclasses import dataclass

GUARD = {"destination": "shop", "subject": "order", "currency": "USD"}
GUARDS = {"refund": GUARD}


@dataclass
class Call:
    id: str
    arguments: dict
    tool: str = "refund"


class Script:
    """Each turn is a list of calls. After the last, the model only talks. It keeps what it was last given."""

    def __init__(self, *turns):
        self.turns, self.heard, self.instructions, self.parameters = list(turns), [], "", {}

    def reply(self, *, heard, instructions, parameters):
        self.heard, self.instructions, self.parameters = heard, instructions or "", parameters
        return self.turns.pop(0) if self.turns else []
