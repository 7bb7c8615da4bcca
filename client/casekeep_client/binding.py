"""Mapping a function's arguments to an effect's fields, and an approved effect back to arguments."""

import copy
import inspect
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypedDict

from casekeep_client import amounts, edits, hiding
from casekeep_client.amounts import EXACT_CONTEXT, Scale
from casekeep_client.calls import Call
from casekeep_client.lazy_values import NO_GENERATORS
from casekeep_client.shapes import Effect
from casekeep_client.values import exact, reviewable, same

KEY_PARAMETER = "idempotency_key"


class BindingOptions(TypedDict, total=False):
    action: str
    """The name that policy knows it by. By default, the function's."""
    amount: str | None
    """The parameter that has the amount. By default `amount`, if there is one."""
    currency: str
    """An ISO 4217 code, or the parameter that has one. By default `currency`."""
    scale: Scale
    """"minor" if the amount is in the currency's minor unit, or how many of its units make one of the currency."""
    hidden: Collection[str]
    """Parameters that the function gets and Casekeep does not, such as connections."""
    shown: Collection[str]
    """Parameters that are named like a credential and are none, so a reviewer must see them."""


@dataclass(frozen=True)
class ToolInputs:
    """Where a tool's arguments come from. A plain function's are all its caller's."""

    injected: Collection[str] = ()
    """What the framework passes in. It is no part of the effect, and no secret to mask in a receipt."""
    schema: Collection[str] = ()
    """The parameters that the model sees."""
    written: Mapping[str, Any] = field(default_factory=dict)
    """What the model wrote in this call."""

    def wrote(self, name: str, value: object) -> bool:
        return name in self.written and self.written[name] == value


@dataclass(frozen=True, kw_only=True)
class BoundCall(Call):
    asked: Effect


class Binding:
    def __init__(
        self,
        function: Callable[..., Any],
        destination: str,
        subject: str | Callable[..., object],
        options: BindingOptions,
    ) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError(NO_GENERATORS)
        self.function, self.destination, self.subject = function, destination, subject
        self.signature = inspect.signature(function)
        parameters = self.signature.parameters
        self.action = options.get("action") or _name_of(function)
        self.amount = options.get("amount", "amount" if "amount" in parameters else None)
        self.currency, self.scale = options.get("currency", "currency"), options.get("scale", 1)
        self.hidden, self.shown = _names(options.get("hidden", ())), _names(options.get("shown", ()))

        named = [("subject", subject), ("amount", self.amount)]
        named += [*(("hidden", name) for name in self.hidden), *(("shown", name) for name in self.shown)]
        takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
        for option, name in named:
            if isinstance(name, str) and name not in parameters and not takes_any:
                raise TypeError(f"`{option}` names a parameter, and {self.action}{self.signature} has no `{name}`.")
        if self.amount and self.currency not in parameters and not _is_code(self.currency) and not takes_any:
            raise TypeError(
                f"`{self.amount}` needs a `currency`: a code such as 'USD', in capitals, or the parameter that has "
                "one. If it is not money, pass `amount=None`."
            )
        amounts.check_scale(self.scale)
        if "currency" in options and not self.amount:
            raise TypeError("With a `currency`, name the parameter that has the amount: `amount='total'`.")

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any], inputs: ToolInputs | None = None) -> BoundCall:
        bound = self.signature.bind_partial(*args, **kwargs)
        if KEY_PARAMETER in self.signature.parameters:
            bound.arguments.setdefault(KEY_PARAMETER, None)
        bound.apply_defaults()
        if missing := [name for name in self.signature.parameters if name not in bound.arguments]:
            raise TypeError(f"{self.action}() is missing the argument `{missing[0]}`.")

        visible, hidden, secrets = self._split_arguments(bound, inputs or ToolInputs())
        pop = partial(self._pop_visible, visible, hidden)
        subject = self.subject(*args, **kwargs) if callable(self.subject) else pop(self.subject)
        if subject is None:
            raise ValueError(f"{self.action}() was given None as its subject. Say what it acts on, such as an order.")
        number = pop(self.amount) if self.amount in visible.keys() | hidden.keys() else None
        amount, currency, units = None, None, 1
        if number is not None:
            currency = self.currency if _is_code(self.currency) else pop(self.currency)
            currency = reviewable(currency, "currency")
            units = amounts.units_in(str(currency), self.scale)
            amount = EXACT_CONTEXT.divide(exact(number), units)
        asked = Effect(
            action=self.action,
            subject=str(reviewable(subject, "subject")),
            destination=self.destination,
            amount=amount,
            currency=currency,
            arguments=visible,
        )
        send = self._asend if inspect.iscoroutinefunction(self.function) else self._send
        return BoundCall(
            asked=asked,
            function=self.function,
            send=partial(send, bound, asked, units),
            secrets=secrets,
            unapplied=partial(self._unapplied, bound, (args, kwargs), asked, hidden, units),
        )

    def _split_arguments(
        self, bound: inspect.BoundArguments, inputs: ToolInputs
    ) -> tuple[dict[str, Any], dict[str, Any], list[str]]:
        """Split the arguments into those that a reviewer sees, the hidden ones, and the texts to mask in a receipt."""
        visible: dict[str, Any] = {}
        hidden, secrets = {}, []
        for name, holder in self._argument_holders(bound):
            value = holder[name]
            is_key = name == KEY_PARAMETER and holder is bound.arguments
            if is_key or (name in inputs.injected and name not in inputs.schema and name not in self.hidden):
                continue
            from_model = name in inputs.schema or inputs.wrote(name, value)
            if self._hides(name, value, inputs):
                hidden[name] = value
                secrets += hiding.texts_in(value)
                if from_model:
                    visible[name] = hiding.fingerprint(value, name)
                continue
            visible[name] = reviewable(value, name)
            if from_model:
                visible |= hiding.fingerprint_undumped(value, name, secrets)
            if from_model and name not in self.shown:
                visible[name] = hiding.fingerprint_credentials(visible[name], secrets)
            elif name not in self.shown:
                hiding.refuse_credentials(visible[name], name)
            # What is sent must be what was approved, whatever becomes of the caller's objects during a wait.
            holder[name] = copy.deepcopy(value)
        return visible, hidden, secrets

    def _hides(self, name: str, value: object, inputs: ToolInputs) -> bool:
        if name in self.hidden:
            return True
        if name in self.shown or not hiding.is_credential(name):
            return False
        is_from_model = inputs.wrote(name, value) or (name in inputs.schema and value is None)
        return not (is_from_model and hiding.may_show(name, value))

    def _send(self, bound: inspect.BoundArguments, asked: Effect, units: int, approved: Effect) -> Any:
        if KEY_PARAMETER in bound.arguments:
            bound.arguments[KEY_PARAMETER] = approved.idempotency_key
        for name, holder in self._argument_holders(bound):
            if name == self.amount and approved.amount is not None:
                # Even if it was not lowered: 8.29 * 100 is a hair under the 829 that was approved.
                holder[name] = amounts.in_type_of(holder[name], EXACT_CONTEXT.multiply(approved.amount, units))
            elif name in asked.arguments and not same(approved.arguments[name], asked.arguments[name]):
                holder[name] = edits.as_approved(holder[name], approved.arguments[name])
        return self.function(*bound.args, **bound.kwargs)

    async def _asend(self, bound: inspect.BoundArguments, asked: Effect, units: int, approved: Effect) -> Any:
        return await self._send(bound, asked, units, approved)

    def _unapplied(
        self,
        bound: inspect.BoundArguments,
        call: tuple[tuple[Any, ...], dict[str, Any]],
        asked: Effect,
        hidden: Mapping[str, Any],
        units: int,
        approved: Effect,
    ) -> list[str]:
        """The arguments in which the function would not get what was approved."""
        before, after = asked.arguments, approved.arguments
        if not isinstance(after, dict):
            return sorted(before) or ["arguments"]
        changed = {name for name in before.keys() & after.keys() if not same(before[name], after[name])}
        values = {}
        for name, holder in self._argument_holders(bound):
            # A fingerprint stands for something that the reviewer did not see, and so cannot give back.
            if name in changed and not hiding.has_fingerprint(name, before):
                with suppress(edits.CannotApply):
                    values[name] = edits.as_approved(holder[name], after[name])
        if values and not self._keeps_subject(*call, values, asked.subject):
            values = {}
        unapplied = (before.keys() ^ after.keys()) | (changed - values.keys())
        return sorted(unapplied | _keeping_old_amount(asked, hidden, units, approved))

    def _keeps_subject(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], values: dict[str, Any], subject: str
    ) -> bool:
        """Whether the call acts on the same subject with these values. Repeats are known by their subject."""
        if not callable(self.subject):
            return True
        given = self.signature.bind_partial(*args)
        given.arguments.update({name: values[name] for name in given.arguments.keys() & values.keys()})
        try:
            found = self.subject(*given.args, **{name: values.get(name, value) for name, value in kwargs.items()})
            return str(reviewable(found, "subject")) == subject
        except Exception:
            return False

    def _argument_holders(self, bound: inspect.BoundArguments) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each argument's name, with the dict that holds it. Those that `**` gathers count one by one."""
        for name, parameter in self.signature.parameters.items():
            if parameter.kind == parameter.VAR_KEYWORD:
                yield from ((extra, bound.arguments[name]) for extra in list(bound.arguments[name]))
            else:
                yield name, bound.arguments

    def _pop_visible(self, visible: dict[str, Any], hidden: Collection[str], name: str) -> Any:
        if name not in visible or name in hidden:
            remedy = "List it in `shown`." if name in hidden and name not in self.hidden else "It cannot be hidden."
            raise TypeError(f"{self.action}() needs `{name}`, and a reviewer must see it. {remedy}")
        return visible.pop(name)


def _keeping_old_amount(asked: Effect, hidden: Mapping[str, Any], units: int, approved: Effect) -> set[str]:
    """Casekeep looks for the old amount in what it sees, and knows neither the rest nor this function's unit."""
    if asked.amount is None or approved.amount == asked.amount:
        return set()
    in_units = EXACT_CONTEXT.multiply(asked.amount, units)
    found = {name for name, value in approved.arguments.items() if units != 1 and amounts.mentions(value, {in_units})}
    for name, value in hidden.items():
        # One that has no JSON form is a connection or the like.
        with suppress(TypeError, ValueError):
            found |= {name} if amounts.mentions(reviewable(value, name), {asked.amount, in_units}) else set()
    return found


def _names(listed: Collection[str]) -> set[str]:
    return {listed} if isinstance(listed, str) else set(listed)


def _name_of(function: Callable[..., Any]) -> str:
    name = _name_of(function.func) if isinstance(function, partial) else getattr(function, "__name__", "")
    if not name.isidentifier():
        raise TypeError("This function has no name for policy to know it by. Pass `action`.")
    return name


def _is_code(currency: str) -> bool:
    return bool(re.fullmatch("[A-Z]{3}", currency))
