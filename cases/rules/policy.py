"""A workflow's policy: versioned data that says what each action needs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import product
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, Strict, WithJsonSchema, model_validator

from cases.rules import conditions, money, patterns
from cases.rules.vocabulary import PRODUCTION, Kind, Mode
from core.rules.names import normal_form, normalise
from core.rules.types import Count, Duration, Flag, Name, Names, Request

MAX_TIERS = 20
MAX_PATTERNS = 200
MAX_CAPS = 20
MAX_MATCHES_KEPT = 100
MAX_CAP_WINDOW = timedelta(days=366)

_normal_name = lru_cache(maxsize=4096)(normal_form)


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("Give a number from 0 to 1, such as 0.05 for one in twenty.")
    return value


def _amount(value: object) -> Decimal:
    return money.parse_amount(f"{value:f}" if isinstance(value, Decimal) else value)


Amount = Annotated[
    Decimal,
    BeforeValidator(_amount),
    PlainSerializer(lambda amount: f"{amount:f}", return_type=str),
    WithJsonSchema({"type": "string", "pattern": r"^[0-9]{1,15}(\.[0-9]{1,12})?$", "examples": ["40.00"]}),
]
Currency = Annotated[str, Field(min_length=3, max_length=3, examples=["USD"]), AfterValidator(money.check_currency)]
FreshRead = Annotated[
    Duration | None, BeforeValidator(lambda given: "PT30S" if given is True else None if given is False else given)
]
Retries = Annotated[int, Strict(), Field(ge=0, le=100)]
Approvals = Annotated[int, Strict(), Field(ge=0, le=2)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_not_a_flag)]
ConditionText = Annotated[
    str, Field(min_length=1, examples=["arguments.reason == 'damaged'"]), AfterValidator(conditions.check_condition)
]


class Money(Request):
    amount: Amount
    currency: Currency

    def exact(self, field: str) -> Decimal:
        return money.exact(self.amount, self.currency, field=f"{field}.amount")

    @property
    def words(self) -> str:
        return money.format_money(self.amount, self.currency)


def _check_group(group: str | None, approvals: int) -> None:
    if group and not approvals:
        raise ValueError("A specialist group needs at least one approval. Raise approvals, or remove group.")


class Tier(Request):
    """It fits an effect that meets both `up_to` and `when`, where they are given."""

    up_to: Money | None = None
    """The largest amount that fits."""
    when: ConditionText | None = None
    """In CEL, over action, subject, destination, amount, currency, arguments, environment and agent."""
    approvals: Approvals
    """How many people must approve an effect that fits."""
    group: Name | None = None
    """One of the approvers must belong to this specialist group. The rule's own group does not carry over."""

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        _check_group(self.group, self.approvals)
        return self

    @property
    def words(self) -> str:
        """What fits it. Agents read this, so it does not quote the condition."""
        parts = [f"up to {self.up_to.words}" if self.up_to else "", "its condition holds" if self.when else ""]
        return ", and ".join(filter(None, parts)) or "everything else"


class ActionRule(Request):
    kind: Kind = Kind.WRITE
    approvals: Approvals = 1
    """How many people must approve. Left out, it is 1 for a write and 0 for a read."""
    group: Name | None = None
    """One of the approvers must belong to this specialist group."""
    approval_ttl: Duration = timedelta(hours=24)
    """The longest that an approval lasts."""
    repeat_window: Duration = timedelta(days=7)
    """For how long the same effect is blocked in every case, unless an approval says that the repeat is meant."""
    retries: Retries = 3
    """How many further attempts may follow failed ones."""
    limit: Money | None = None
    """The most that one effect may be for."""
    fresh_read: FreshRead = None
    """Dispatch needs the target's version (with no target, every cited source's) to have been confirmed this recently.

    `true` means 30 seconds.
    """
    prohibited: Flag = False
    """Nobody may approve or send it."""
    undo: Name | None = None
    """The action that reverses it. Closing a case asks about each effect that has not been undone."""
    tiers: Annotated[list[Tier], Field(max_length=MAX_TIERS)] = []
    """The first that fits gives the approvals. If one cannot be judged, the strictest of all holds."""
    needs_rationale: Flag = False
    """A proposal must say why, in its `rationale`."""
    sample: Share = 0
    """The share of automatic effects that go to a reviewer afterwards."""
    editable: Names = []
    """The arguments that a reviewer may change while approving."""

    @model_validator(mode="before")
    @classmethod
    def _reads_need_no_approval(cls, given: Any) -> Any:
        return {"approvals": 0, **given} if isinstance(given, dict) and given.get("kind") == Kind.READ else given

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        _check_group(self.group, self.approvals)
        if self.fresh_read is not None and self.fresh_read < timedelta(seconds=1):
            raise ValueError("No read could ever be fresh enough. Make fresh_read at least a second.")
        if self.undo and self.kind == Kind.READ:
            raise ValueError("A read changes nothing, so nothing undoes it. Make it a write, or remove undo.")
        if not self.approval_ttl:
            raise ValueError("No approval could ever be used. Make approval_ttl longer than zero.")
        return self

    @property
    def most_approvals(self) -> int:
        return max([self.approvals, *(tier.approvals for tier in self.tiers)])

    @property
    def all_groups(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, [self.group, *(tier.group for tier in self.tiers)])))

    @property
    def reads_agent(self) -> bool:
        return any("agent" in conditions.compiled(tier.when).variables for tier in self.tiers if tier.when)

    def stricter_than(self, earlier: "ActionRule") -> bool:
        """Whether it may ask more of some effect. `sample` and `editable` ask nothing of one, so they do not count."""
        tighter_limit = self.limit is not None and (
            earlier.limit is None
            or self.limit.currency != earlier.limit.currency
            or self.limit.amount < earlier.limit.amount
        )
        return (
            tighter_limit
            or (self.kind, earlier.kind) == (Kind.WRITE, Kind.READ)
            or (self.fresh_read or timedelta.max) < (earlier.fresh_read or timedelta.max)
            or any(
                now.approvals > then.approvals or now.group not in (None, then.group)
                for now, then in self._levels_beside(earlier)
            )
            or self.needs_rationale > earlier.needs_rationale
            or self.approval_ttl < earlier.approval_ttl
            or self.repeat_window > earlier.repeat_window
        )

    def _levels_beside(self, earlier: "ActionRule") -> Iterator[tuple["ActionRule | Tier", "ActionRule | Tier"]]:
        """The pairs of tiers, or of rules where none fits, that one effect could meet under the two."""
        ours: list[ActionRule | Tier] = [*self.tiers, self]
        theirs: list[ActionRule | Tier] = [*earlier.tiers, earlier]
        if [(tier.up_to, tier.when) for tier in self.tiers] == [(tier.up_to, tier.when) for tier in earlier.tiers]:
            return zip(ours, theirs, strict=True)
        return product(ours, theirs)


class _Pattern(Request):
    match: Name
    """Of action names: `*` stands for any run of characters, and `?` for any one."""


class PatternRule(ActionRule, _Pattern):
    @property
    def rule(self) -> ActionRule:
        return ActionRule.model_construct(**{name: getattr(self, name) for name in ActionRule.model_fields})


class Cap(Request):
    """The most that may be done in a rolling window, across cases and action names."""

    actions: Annotated[Names, Field(min_length=1)] | None = None
    """Patterns of the actions that count. With no list, every write does."""
    per: Literal["subject", "data_subject", "agent", "case", "workflow"]
    """What has a total of its own."""
    window: Duration
    """How far back it counts."""
    amount: Money | None = None
    """The most that they may add up to."""
    count: Count | None = None
    """The most effects that there may be."""
    then: Literal["approve", "block"]
    """Whether an effect that would pass it waits for a person, or is stopped."""

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if self.amount is None and self.count is None:
            raise ValueError("This cap limits nothing. Give it an amount, a count or both.")
        if not timedelta(seconds=1) <= self.window <= MAX_CAP_WINDOW:
            raise ValueError(f"Give a window from one second to {MAX_CAP_WINDOW.days} days, such as P1D.")
        return self

    def covers(self, action: str) -> bool:
        return self.actions is None or any(patterns.matches(pattern, action) for pattern in self.actions)


class RuleMatch(NamedTuple):
    """An action's rule, and where in the policy it stands."""

    rule: ActionRule
    source: Literal["action", "pattern", "default"]
    # The action as it is listed, or the pattern.
    name: str = ""

    @property
    def words(self) -> str:
        if self.source == "default":
            return "the rule for unlisted actions"
        return f"the rule for {'actions that match ' if self.source == 'pattern' else ''}{self.name}"


UNLISTED_ACTION = ActionRule()


def strictest_rule(rules: Sequence[ActionRule]) -> ActionRule:
    """A rule that allows only what each of them allows. Where one rule cannot say that, the action is prohibited."""
    # Tiers that differ cannot be merged, so each rule then counts at its strictest.
    same_tiers = all(rule.tiers == rules[0].tiers for rule in rules)
    groups = {group for rule in rules for group in ([rule.group] if same_tiers else rule.all_groups) if group}
    limits = [rule.limit for rule in rules if rule.limit]
    undos = {rule.undo for rule in rules if rule.undo}
    irreconcilable = len(groups) > 1 or len({limit.currency for limit in limits}) > 1
    return ActionRule.model_construct(
        kind=Kind.WRITE if any(rule.kind == Kind.WRITE for rule in rules) else Kind.READ,
        approvals=max(rule.approvals if same_tiers else rule.most_approvals for rule in rules),
        group=min(groups, default=None),
        approval_ttl=min(rule.approval_ttl for rule in rules),
        repeat_window=max(rule.repeat_window for rule in rules),
        retries=min(rule.retries for rule in rules),
        limit=min(limits, key=lambda limit: limit.amount, default=None),
        fresh_read=min((rule.fresh_read for rule in rules if rule.fresh_read), default=None),
        prohibited=irreconcilable or any(rule.prohibited for rule in rules),
        # An effect stays reversible in any spelling, unless the rules disagree on how.
        undo=undos.pop() if len(undos) == 1 else None,
        tiers=rules[0].tiers if same_tiers else [],
        needs_rationale=any(rule.needs_rationale for rule in rules),
        sample=max(rule.sample for rule in rules),
        editable=_in_all([rule.editable for rule in rules]),
    )


class Policy(Request):
    mode: Mode = Mode.ENFORCE
    """Under `observe`, its approvals, limits, prohibitions and caps stop nothing. What they would stop is recorded."""
    actions: Annotated[dict[Name, ActionRule], Field(max_length=500)] = {}
    """Rules by the action's name. A name here is never a pattern."""
    patterns: Annotated[list[PatternRule], Field(max_length=MAX_PATTERNS)] = []
    """For an action that is not listed, the first that matches."""
    default: ActionRule | None = None
    """For any other action. With none, that is a write that needs one approval."""
    caps: Annotated[list[Cap], Field(max_length=MAX_CAPS)] = []
    """Totals that effects may not pass by themselves."""
    providers: Names | None = None
    """The model providers that this workflow's content may go to. With no list, all."""
    transitions: Annotated[dict[Name, Names], Field(max_length=500)] = {}
    """For each state, those that may follow it. With none, any state may follow any other."""
    environment: Name = PRODUCTION
    """For cases that name none."""

    @model_validator(mode="after")
    def _undos_are_writes(self) -> Self:
        for name, rule in self.rules_by_field().items():
            if rule.undo and self.rule_for(rule.undo).kind == Kind.READ:
                what = name.removeprefix("actions.")
                raise ValueError(f"{rule.undo} is a read, so it cannot undo {what}. Make it a write, or name another.")
        return self

    def rules_by_field(self) -> dict[str, ActionRule]:
        """Every rule, by the name that an error gives its field."""
        return {
            **{f"actions.{name}": rule for name, rule in self.actions.items()},
            **{f"patterns.{index}": rule for index, rule in enumerate(self.patterns)},
            **({"default": self.default} if self.default else {}),
        }

    def check_amounts(self) -> None:
        """Refuse an amount with more decimals than its currency has."""
        amounts = {f"caps.{index}.amount": cap.amount for index, cap in enumerate(self.caps)}
        for field, rule in self.rules_by_field().items():
            amounts[f"{field}.limit"] = rule.limit
            amounts |= {f"{field}.tiers.{index}.up_to": tier.up_to for index, tier in enumerate(rule.tiers)}
        for field, amount in amounts.items():
            if amount:
                amount.exact(field)

    def warnings(self) -> list[str]:
        """What is allowed, but is unlikely to do what its author meant."""
        found = [
            f"“{name}” under actions is the rule for an action of exactly that name, and matches no other. "
            + ("To cover every other action, use default." if name == "*" else "To match others, move it to patterns.")
            for name in self.actions
            if "*" in name
        ]
        for field, rule in self.rules_by_field().items():
            found += [
                f"Tier {number} of {field} is never reached: an earlier tier takes all that fits it. Reorder them."
                for number, tier in enumerate(rule.tiers, 1)
                if any(_shadows(earlier, tier) for earlier in rule.tiers[: number - 1])
            ]
            found += [
                f"Tier {number} of {field} is never reached: the limit stops every amount that is not in "
                f"{rule.limit.currency}. Give them one currency."
                for number, tier in enumerate(rule.tiers, 1)
                if rule.limit and tier.up_to and tier.up_to.currency != rule.limit.currency
            ]
        return found

    @property
    def observes(self) -> bool:
        return self.mode == Mode.OBSERVE

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        vars(copy).pop("_matched", None)
        return copy

    @cached_property
    def _matched(self) -> dict[str, RuleMatch]:
        """By action. One request asks many times, and each search goes through every rule."""
        return {}

    @property
    def has_undos(self) -> bool:
        return any(rule.undo for rule in (*self.actions.values(), *self.patterns, self.default or UNLISTED_ACTION))

    def rule_for(self, action: str) -> ActionRule:
        return self.match(action).rule

    def match(self, action: str) -> RuleMatch:
        """The rule for any spelling of an action: its entry, else the first pattern that matches, else the default.

        A spelling that differs in more than letter case gains nothing by it: its rule is also at least as strict as
        the one that it would have had without that entry or pattern.
        """
        if rule := self.actions.get(action):
            return RuleMatch(rule, "action", action)
        if (match := self._matched.get(action)) is None:
            match = self._search(action)
            if len(self._matched) < MAX_MATCHES_KEPT:
                self._matched[action] = match
        return match

    def _search(self, action: str) -> RuleMatch:
        found = []
        for match, as_spelled in self._matches(action):
            found.append(match)
            if as_spelled:
                break
        return found[0]._replace(rule=strictest_rule([each.rule for each in found])) if found[1:] else found[0]

    def _matches(self, action: str) -> Iterator[tuple[RuleMatch, bool]]:
        """Each rule that some spelling of the action meets, and whether this spelling does."""
        wanted = _normal_name(action)
        for name, rule in self.actions.items():
            if _normal_name(name) == wanted:
                yield RuleMatch(rule, "action", name), normalise(name) == normalise(action)
        for each in self.patterns:
            if patterns.matches(each.match, action):
                yield RuleMatch(each.rule, "pattern", each.match), patterns.matches_as_spelled(each.match, action)
        yield RuleMatch(self.default or UNLISTED_ACTION, "default"), True

    def clashing_actions(self) -> list[list[str]]:
        """Each action that is listed in more than one spelling, as those spellings."""
        spellings = defaultdict(list)
        for name in self.actions:
            spellings[normal_form(name)].append(name)
        return [names for names in spellings.values() if len(names) > 1]

    def without_clashes(self) -> Self:
        """With one spelling of each action, under the strictest of its rules."""
        actions = dict(self.actions)
        for names in self.clashing_actions():
            actions[max(names)] = strictest_rule([actions.pop(name) for name in names])
        return self.model_copy(update={"actions": actions})

    def states_after(self, state: str) -> list[str] | None:
        """The states that may follow `state`, or None for any. Before a case's first checkpoint, `state` is empty."""
        if not self.transitions:
            return None
        if state:
            return self.transitions.get(state, [])
        return sorted({*self.transitions, *(later for states in self.transitions.values() for later in states)})


def strictest_policy(policies: Sequence[Policy]) -> Policy:
    """A policy that allows only what each of them allows."""
    names = {normal_form(name): name for policy in policies for name in policy.actions}.values()
    lists = [policy.providers for policy in policies if policy.providers is not None]
    graphs = [policy.transitions for policy in policies if policy.transitions]
    environments = {policy.environment for policy in policies}
    first = policies[0]
    if all((policy.patterns, policy.default) == (first.patterns, first.default) for policy in policies):
        matched, default = first.patterns, first.default
    else:
        # Patterns that differ cannot be merged, so every unlisted action gets the strictest of them all.
        unlisted = [rule for policy in policies for rule in (*policy.patterns, policy.default or UNLISTED_ACTION)]
        matched, default = [], strictest_rule(unlisted)
    caps = [cap for policy in policies for cap in policy.caps]
    return Policy.model_construct(
        mode=Mode.OBSERVE if all(policy.observes for policy in policies) else Mode.ENFORCE,
        patterns=matched,
        default=default,
        caps=[cap for index, cap in enumerate(caps) if cap not in caps[:index]],
        actions={name: strictest_rule([policy.rule_for(name) for policy in policies]) for name in names},
        providers=_in_all(lists) if lists else None,
        transitions={state: _in_all([each.get(state, []) for each in graphs]) for graph in graphs for state in graph},
        environment=environments.pop() if len(environments) == 1 else PRODUCTION,
    )


def _shadows(earlier: Tier, later: Tier) -> bool:
    if earlier.when not in (None, later.when):
        return False
    ceiling, other = earlier.up_to, later.up_to
    return ceiling is None or (
        other is not None and (other.currency != ceiling.currency or other.amount <= ceiling.amount)
    )


def _in_all(lists: Sequence[list[str]]) -> list[str]:
    return [name for name in lists[0] if all(name in others for others in lists)]
