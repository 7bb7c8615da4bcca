"""The made-up shop: its accounts, agents, workflows and destinations."""

from dataclasses import dataclass

from cases.actions.workflows import set_policy
from cases.rules.policy import Policy
from core.actions.actors import Access, add_agent, add_person
from core.rules.roles import Role
from core.rules.types import validate
from reconciliation.actions.destinations import DestinationSettings, set_destination

PASSWORD = "casekeep-demo"
SUPPORT, ASSISTANT, ON_CALL, SUBSTITUTE = "support-agent", "assistant-agent", "on-call-agent", "substitute-agent"
BILLING = "billing-agent"
SMALL_MODEL, LARGE_MODEL, OTHER_MODEL = "demo-small", "demo-large", "other-demo-model"
SOURCE_FEED = "source-feed"
SIMULATED_PAYMENTS = "simulated-payments"


@dataclass(frozen=True)
class Account:
    name: str
    role: Role
    work: str
    groups: tuple[str, ...] = ()


PEOPLE = [
    Account("reviewer", Role.REVIEWER, "approves, reconciles and decides conflicts"),
    Account("finance-reviewer", Role.REVIEWER, "also approves for the finance group", groups=("finance",)),
    Account("manager", Role.MANAGER, "reads every case"),
    Account("privacy", Role.PRIVACY, "answers privacy requests and places holds"),
    Account("admin", Role.ADMIN, "sets up people, agents and workflows"),
    Account("source", Role.SOURCE, "says, by the API, which version of a source is current"),
    Account("intake", Role.INTAKE, "passes on privacy requests from the support desk"),
]

POLICIES = {
    "assistant": {"actions": {"save_note": {"approvals": 0}, "create_reminder": {"approvals": 1}}},
    "refunds": {
        "actions": {
            "refund": {"approvals": 1, "limit": {"amount": "500.00", "currency": "EUR"}, "editable": ["reason"]},
            "credit_note": {"approvals": 2, "group": "finance", "approval_ttl": "P7D"},
            "email_customer": {"approvals": 0},
        }
    },
    "incidents": {"actions": {"roll_back": {"approvals": 1, "approval_ttl": "PT1H"}}},
    "purchasing": {"actions": {"place_order": {"approvals": 1}}},
}
SETTLE_SECONDS = {"payments": 300, "mail": 120, "notes": 30, "calendar": 30, "deployments": 600, "suppliers": 900}


def set_up() -> None:
    for account in PEOPLE:
        access = Access(roles=[account.role], groups=account.groups)
        add_person(name=account.name, access=access, password=PASSWORD, by=None)
    for name in (SUPPORT, ASSISTANT, ON_CALL):
        add_agent(name=name, access=Access(provider="demo-models"), by=None)
    add_agent(name=SUBSTITUTE, access=Access(provider="other-demo-models"), by=None)
    add_agent(name=SOURCE_FEED, access=Access(roles=[Role.SOURCE]), by=None)
    for name, policy in POLICIES.items():
        set_policy(name=name, policy=validate(Policy, policy), by=None)
    for name, seconds in SETTLE_SECONDS.items():
        set_destination(name=name, settings=DestinationSettings(settle_seconds=seconds), by=None)
