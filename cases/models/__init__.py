from cases.models.attempts import Attempt, Destination, Freeze, Observation, Receipt, Verification
from cases.models.authority import Approval, Proposal, Refusal, Revision
from cases.models.caps import CapCharge, CapTotal
from cases.models.cases import Case, Outcome
from cases.models.checkpoints import Checkpoint, Conflict, Finding, PinnedRecord, Source, Statement
from cases.models.discussion import Comment, Mention, Question
from cases.models.handoffs import Absence, Escalation, Handoff
from cases.models.spot_checks import SpotCheck
from cases.models.todos import GateCheck, Todo
from cases.models.waits import Wait
from cases.models.workflows import PolicyVersion, Workflow

__all__ = [
    "Absence",
    "Approval",
    "Attempt",
    "CapCharge",
    "CapTotal",
    "Case",
    "Checkpoint",
    "Comment",
    "Conflict",
    "Destination",
    "Escalation",
    "Finding",
    "Freeze",
    "GateCheck",
    "Handoff",
    "Mention",
    "Observation",
    "Outcome",
    "PinnedRecord",
    "PolicyVersion",
    "Proposal",
    "Question",
    "Receipt",
    "Refusal",
    "Revision",
    "Source",
    "SpotCheck",
    "Statement",
    "Todo",
    "Verification",
    "Wait",
    "Workflow",
]
