import re
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field, ValidationInfo, ValidatorFunctionWrapHandler, field_validator, model_validator

from casekeep.dashboard.metrics.catalogue import Unit
from casekeep.dashboard.metrics.figures import Figure
from casekeep.dashboard.metrics.money.queries import by_currency, groups
from casekeep.dashboard.metrics.queries import MetricsQuery
from casekeep.dashboard.metrics.spot_checks import by_tier
from cases.rules.money import format_amount
from cases.rules.vocabulary import Origin
from core.api.routes import Routes
from core.errors import Invalid
from core.models import Actor
from core.rules.roles import Role
from core.rules.types import Name, Reply, Request, Time

routes = Routes("Metrics")


class Period(Request):
    start: Annotated[Time | None, Field(alias="from")] = None
    """An RFC 3339 time, or a date in UTC. Left out, from the beginning."""
    to: Time | None = None
    """A time, which is left out of the period; or a date in UTC, which is its last day."""
    workflow: Name | None = None
    origin: Origin = Origin.LIVE
    """Live work, or history imported from transcripts. They are never mixed."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, str]) -> dict[str, str]:
        return {name: value for name, value in given.items() if value}

    @field_validator("start", "to", mode="wrap")
    @classmethod
    def _date_or_time(cls, given: str, as_time: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            if re.fullmatch(r"\d{4}-\d\d-\d\d", given):
                return as_time(f"{given}T00:00:00Z") + timedelta(days=info.field_name == "to")
            # An offset's plus sign arrives as a space unless it was escaped.
            return as_time(re.sub(r"(?<=:\d\d) (?=\d\d:\d\d$)|(?<=\d{3}) (?=\d\d:\d\d$)", "+", given))
        except ValueError:
            raise ValueError("Give a date such as 2030-01-31, or a time such as 2030-01-31T09:00:00Z.") from None


class MetricView(Reply):
    value: int | float | str | None
    """Null if there is no data. A share is from 0 to 1, and money is a decimal string."""
    unit: Unit
    count: int
    of: int
    definition: str
    denominator: str
    """What `of` is the number of."""
    open: int
    """How many are still waiting, and so are in no share or time yet."""
    median: float | None
    """In seconds, for a metric that times something."""
    p90: float | None
    currency: str | None


class UsageView(Reply):
    costs: dict[str, str]
    """By currency."""
    input_tokens: int | None
    output_tokens: int | None


class TierView(Reply):
    workflow: str
    rule: str
    tier: str
    """The tier that let the effects through, as it was worded then. Empty if the rule had no tiers."""
    condition: str
    right: int
    wrong: int
    unclear: int
    waiting: int
    share_wrong: float | None
    """Of those that were right or wrong. Null if there are none."""


class MoneyView(Reply):
    currency: str
    confirmed: str
    """The total of the writes that succeeded, at the amounts that were found."""
    unconfirmed: str
    """The total of those that may have happened: unsettled, or abandoned."""
    failed: str


class Metrics(Reply):
    metrics: dict[str, MetricView]
    money: list[MoneyView]
    """What was sent in the period, for each currency."""
    spot_checks: list[TierView]
    """What reviewers found, for each tier."""
    usage: UsageView


@routes.get("metrics", (Role.MANAGER,))
def read_metrics(by: Actor, query: Period) -> Metrics:
    """Read the metrics for a period, over the cases that you may read."""
    if query.start and query.to and query.to < query.start:
        raise Invalid({"to": "This is before `from`. Give a later one."})
    metrics_query = MetricsQuery(by, query.start, query.to, workflow=query.workflow, origin=query.origin)
    figures, usage = metrics_query.figures()
    costs = {currency: f"{total.normalize():f}" for currency, total in usage.costs.items()}
    return Metrics(
        metrics={key: _to_view(figure) for key, figure in figures.items()},
        money=[
            MoneyView(currency=currency, **{key: format_amount(each.amount, currency) for key, each in totals.items()})
            for currency, totals in by_currency(groups(metrics_query)).items()
            if currency
        ],
        spot_checks=[TierView.from_row(tier) for tier in by_tier(metrics_query)],
        usage=UsageView(costs=costs, input_tokens=usage.input_tokens, output_tokens=usage.output_tokens),
    )


def _to_view(figure: Figure) -> MetricView:
    value = f"{figure.value:f}" if isinstance(figure.value, Decimal) else figure.value
    about = {name: getattr(figure.metric, name) for name in ("unit", "definition", "denominator")}
    return MetricView.from_row(figure, value=value, **about)
