"""The kinds of notice."""

from enum import StrEnum


class Kind(StrEnum):
    APPROVAL = "approval"
    EFFECT = "effect"
    CONFLICT = "conflict"
    REVIEW = "review"
    HANDOFF = "handoff"
    ESCALATION = "escalation"
    REQUEST = "request"
    HOLDER = "holder"
    JOURNAL = "journal"
    DUE_SOON = "due_soon"
    LATE = "late"
    ASSIGNED = "assigned"
    COVER = "cover"
    QUESTION = "question"
    ANSWER = "answer"
    MENTION = "mention"
    REPORT = "report"
    ALERT = "alert"
    TEST = "test"

    @property
    def headline(self) -> str:
        return _HEADLINES[self]


_HEADLINES = {
    Kind.APPROVAL: "A request needs approval",
    Kind.EFFECT: "An effect is overdue or disputed",
    Kind.CONFLICT: "A conflict needs a decision",
    Kind.REVIEW: "A review is overdue",
    Kind.HANDOFF: "A handoff is offered",
    Kind.ESCALATION: "A case has escalated",
    Kind.REQUEST: "A privacy request is new or falls due",
    Kind.HOLDER: "An outside holder has not acted on its notices",
    Kind.JOURNAL: "The journal does not verify",
    Kind.DUE_SOON: "Work is about to be late",
    Kind.LATE: "A service level was missed",
    Kind.ASSIGNED: "A case was assigned to you",
    Kind.COVER: "You are named as cover",
    Kind.QUESTION: "An agent has a question",
    Kind.ANSWER: "Your question was answered",
    Kind.MENTION: "A colleague mentioned you",
    Kind.REPORT: "Your weekly report",
    Kind.ALERT: "A threshold is passed",
    Kind.TEST: "This is a test",
}
