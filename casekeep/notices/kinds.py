"""What a person can be told of."""

from enum import StrEnum


class Kind(StrEnum):
    APPROVAL = "approval"
    EFFECT = "effect"
    HANDOFF = "handoff"
    ESCALATION = "escalation"
    REQUEST = "request"
    TEST = "test"

    @property
    def headline(self) -> str:
        return _HEADLINES[self]


_HEADLINES = {
    Kind.APPROVAL: "An approval waits",
    Kind.EFFECT: "An effect is overdue or disputed",
    Kind.HANDOFF: "A handoff is offered",
    Kind.ESCALATION: "A case has escalated",
    Kind.REQUEST: "A privacy request falls due",
    Kind.TEST: "This is a test",
}
