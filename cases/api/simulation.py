"""Trying a policy without saving it."""

import re
from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import Field, RootModel, ValidationInfo, ValidatorFunctionWrapHandler, field_validator, model_validator

from cases.api.workflows import PolicyBody
from cases.queries import simulation
from cases.queries.past_proposals import History
from cases.rules.policy import Policy
from cases.rules.simulation import Count, Route, TrialEffect, judge_alone
from cases.rules.tool_amounts import ToolAmount
from cases.rules.vocabulary import Origin
from core.api.routes import Routes
from core.db import clock
from core.errors import Invalid
from core.models import Actor
from core.rules.roles import STAFF
from core.rules.types import Name, Reply, Request, Time
from retention.queries.access import Reader

routes = Routes("Workflows")


class Simulation(Request):
    policy: PolicyBody | None = None
    """Left out, the policy in force."""
    effect: TrialEffect | None = None
    """Left out, the workflow's past proposals are replayed."""
    start: Annotated[Time | None, Field(alias="from")] = None
    """An RFC 3339 time, or a date in UTC. Left out, from the beginning."""
    to: Time | None = None
    """A time, which is left out of the period; or a date in UTC, which is its last day."""
    origin: Origin | None = None
    """Only live work, or only imported transcripts."""
    amounts: Annotated[dict[Name, ToolAmount], Field(max_length=500)] = {}
    """For each tool in imported transcripts, where its calls keep their amount."""

    @field_validator("start", "to", mode="wrap")
    @classmethod
    def _date_or_time(cls, given: Any, as_time: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if isinstance(given, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", given):
            return as_time(f"{given}T00:00:00Z") + timedelta(days=info.field_name == "to")
        return as_time(given)

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if self.effect and (self.start or self.to or self.origin or self.amounts):
            raise ValueError("from, to, origin and amounts are for replaying history. Remove them, or remove effect.")
        return self


class EffectSimulation(Reply):
    route: Route
    approvals: int
    groups: list[str]
    """Each must have a member among the approvers."""
    because: str


class HistorySimulation(Reply):
    proposals: int
    """The sum of automatic, needs_person and blocked."""
    automatic: int
    needs_person: int
    blocked: int
    changed: int
    """Those that the policy in force treats differently."""
    automatic_refused: int
    """Those of the automatic ones that a person refused."""
    automatic_corrected: int
    """Those of the automatic ones that a person lowered, sent back, revoked or found wrong in a spot check."""
    automatic_undecided: int
    """Those of the automatic ones that nobody approved or objected to."""
    unreadable: int
    """Those whose content is erased, expired or withheld from you. Where it matters, they get the strictest answer."""


class SimulationResult(RootModel[EffectSimulation | HistorySimulation]):
    pass


@routes.post("workflows/<str:name>/simulate", STAFF)
def simulate_policy(by: Actor, name: str, body: Simulation) -> SimulationResult:
    """Try a policy, as if it were enforced, on one effect or on past proposals.

    One effect is judged as if no cap had been used. Replaying history needs the reviewer, manager or privacy role.
    """
    workflow = simulation.load_workflow(name, by)
    policy = _checked(body.policy) if body.policy else workflow.policy
    if body.effect:
        return SimulationResult(EffectSimulation.from_row(judge_alone(policy, body.effect, prefix="effect.")))
    if body.start and body.to and body.to < body.start:
        raise Invalid({"to": "This is before `from`. Give a later one."})
    history = History(Reader(by, clock.now()), workflow.name, body.start, body.to, body.origin, body.amounts)
    counts = simulation.simulate(history, policy, in_force=workflow.policy).counts
    return SimulationResult(HistorySimulation(**{name: counts[Count(name)] for name in HistorySimulation.model_fields}))


def _checked(body: PolicyBody) -> Policy:
    """The policy as it would be saved."""
    policy = Policy.model_construct(**{field: getattr(body, field) for field in Policy.model_fields})
    try:
        policy.check_amounts()
    except Invalid as problem:
        raise Invalid({f"policy.{field}": texts for field, texts in problem.errors.items()}) from None
    return policy.without_clashes()
