from cases.models.attempts import Attempt, Destination, Freeze, Observation, Receipt, Verification
from cases.models.authority import Approval, Proposal, Refusal, Revision
from cases.models.cases import Case, Outcome
from cases.models.checkpoints import Checkpoint, Conflict, Finding, Source
from cases.models.handoffs import Escalation, Handoff
from cases.models.workflows import PolicyVersion, Workflow

__all__ = [
    "Approval",
    "Attempt",
    "Case",
    "Checkpoint",
    "Conflict",
    "Destination",
    "Escalation",
    "Finding",
    "Freeze",
    "Handoff",
    "Observation",
    "Outcome",
    "PolicyVersion",
    "Proposal",
    "Receipt",
    "Refusal",
    "Revision",
    "Source",
    "Verification",
    "Workflow",
]
