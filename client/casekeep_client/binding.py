"""Between a function's arguments and an effect's fields."""

import copy
import inspect
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any, TypedDict

from casekeep_client.shapes import Effect
from casekeep_client.values import exact, reviewable

CREDENTIAL = re.compile(
    r"(.*_)?(api_?key|secret(_key)?|password|credentials?|(access|api|auth|bearer|refresh)_token)|token|auth(orization)?",
    re.IGNORECASE,
)
KEY_PARAMETER = "idempotency_key"


class Mapped(TypedDict, total=False):
    action: str
    """The name that policy knows it by. By default, the function's."""
    amount: str | None
    """The parameter that has the amount. By default `amount`, if there is one."""
    currency: str
    """An ISO 4217 code, or the parameter that has one. By default `currency`."""
    scale: int
    """How many of the parameter's units make one of the currency: 100 for cents."""
    hidden: Collection[str]
    """Parameters that the function gets and Casekeep does not, such as connections."""


@dataclass(frozen=True)
class Call:
    asked: Effect
    send: Callable[[Effect], Any]
    secrets: list[str]


class Binding:
    def __init__(
        self, function: Callable[..., Any], destination: str, subject: str | Callable[..., object], mapped: Mapped
    ) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("A generator does nothing when it is called. Guard a function that returns its receipt.")
        self.function, self.destination, self.subject = function, destination, subject
        self.signature = inspect.signature(function)
        parameters = self.signature.parameters
        self.action = mapped.get("action") or _name_of(function)
        self.amount = mapped.get("amount", "amount" if "amount" in parameters else None)
        self.currency, self.scale = mapped.get("currency", "currency"), mapped.get("scale", 1)
        hidden = mapped.get("hidden", ())
        self.hidden = {hidden} if isinstance(hidden, str) else set(hidden)

        named = [("subject", subject), ("amount", self.amount), *(("hidden", name) for name in self.hidden)]
        takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
        for option, name in named:
            if isinstance(name, str) and name not in parameters and not takes_any:
                raise TypeError(f"`{option}` names a parameter, and {self.action}{self.signature} has no `{name}`.")
        if self.amount and self.currency not in parameters and not _is_code(self.currency) and not takes_any:
            raise TypeError(
                f"`{self.amount}` needs a `currency`: a code such as 'USD', or the parameter that has one. "
                "If it is not money, pass `amount=None`."
            )
        if not isinstance(self.scale, int) or self.scale < 1:
            raise ValueError("`scale` is a whole number above zero, such as 100 for cents.")
        if "currency" in mapped and not self.amount:
            raise TypeError("With a `currency`, name the parameter that has the amount: `amount='total'`.")

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any], *, plumbing: Collection[str] = ()) -> Call:
        """`plumbing` is what a framework passes in. It is no part of the effect, and no secret to mask in a receipt."""
        bound = self.signature.bind_partial(*args, **kwargs)
        if KEY_PARAMETER in self.signature.parameters:
            bound.arguments.setdefault(KEY_PARAMETER, None)
        bound.apply_defaults()
        if missing := [name for name in self.signature.parameters if name not in bound.arguments]:
            raise TypeError(f"{self.action}() is missing the argument `{missing[0]}`.")

        given, secrets = {}, []
        for name, holder in self._places(bound):
            if name in self.hidden or CREDENTIAL.fullmatch(name):
                secrets += _texts(holder[name])
            elif name not in plumbing and (name != KEY_PARAMETER or holder is not bound.arguments):
                _refuse_credentials(reviewable(holder[name], name), name)
                # What is sent must be what was approved, whatever becomes of the caller's objects during a wait.
                given[name] = holder[name] = copy.deepcopy(holder[name])
        subject = self.subject(*args, **kwargs) if callable(self.subject) else self._take(given, self.subject)
        if subject is None:
            raise ValueError(f"{self.action}() was given None as its subject. Say what it acts on, such as an order.")
        amount = given.pop(self.amount, None) if self.amount else None
        currency = None
        if amount is not None:
            currency = self.currency if _is_code(self.currency) else self._take(given, self.currency)
        asked = Effect(
            action=self.action,
            subject=str(reviewable(subject, "subject")),
            destination=self.destination,
            amount=None if amount is None else exact(amount) / self.scale,
            currency=reviewable(currency, "currency"),
            arguments=given,
        )
        send = self._awaiting if inspect.iscoroutinefunction(self.function) else self._blocking
        return Call(asked, partial(send, bound, asked), secrets)

    def _blocking(self, bound: inspect.BoundArguments, asked: Effect, approved: Effect) -> Any:
        if KEY_PARAMETER in bound.arguments:
            bound.arguments[KEY_PARAMETER] = approved.idempotency_key
        for name, holder in self._places(bound):
            if name == self.amount and approved.amount is not None and approved.amount != asked.amount:
                holder[name] = _like(holder[name], approved.amount * self.scale)
            elif name in asked.arguments and approved.arguments[name] != asked.arguments[name]:
                # An argument that repeats the amount is lowered with it.
                holder[name] = _like(holder[name], exact(approved.arguments[name]))
        return self.function(*bound.args, **bound.kwargs)

    async def _awaiting(self, bound: inspect.BoundArguments, asked: Effect, approved: Effect) -> Any:
        return await self._blocking(bound, asked, approved)

    def _places(self, bound: inspect.BoundArguments) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each argument's name, with the dict that holds it. Those that `**` gathers count one by one."""
        for name, parameter in self.signature.parameters.items():
            if parameter.kind == parameter.VAR_KEYWORD:
                yield from ((extra, bound.arguments[name]) for extra in list(bound.arguments[name]))
            else:
                yield name, bound.arguments

    def _take(self, given: dict[str, Any], name: str) -> Any:
        if name not in given:
            raise TypeError(f"{self.action}() needs `{name}`, and it cannot be hidden: a reviewer must see it.")
        return given.pop(name)


def _name_of(function: Callable[..., Any]) -> str:
    name = _name_of(function.func) if isinstance(function, partial) else getattr(function, "__name__", "")
    if not name.isidentifier():
        raise TypeError("This function has no name for policy to know it by. Pass `action`.")
    return name


def _is_code(currency: str) -> bool:
    return bool(re.fullmatch("[A-Z]{3}", currency))


def _refuse_credentials(plain: object, name: str) -> None:
    inside = plain.items() if isinstance(plain, dict) else enumerate(plain) if isinstance(plain, list) else ()
    for key, item in inside:
        if CREDENTIAL.fullmatch(str(key).replace("-", "_")):
            raise TypeError(f"`{name}` holds `{key}`, which looks like a credential. List `{name}` in `hidden`.")
        _refuse_credentials(item, name)


def _texts(secret: object) -> list[str]:
    if isinstance(secret, dict):
        secret = list(secret.values())
    if isinstance(secret, list | tuple):
        return [text for part in secret for text in _texts(part)]
    return [secret] if isinstance(secret, str) else []


def _like(asked: object, amount: Decimal) -> object:
    """`amount` in the type that the function was called with, as far as that can hold it."""
    if isinstance(asked, str):
        return f"{amount if '.' in asked else amount.normalize():f}"
    if isinstance(asked, int) and amount == int(amount):
        return int(amount)
    return amount if isinstance(asked, Decimal) else float(amount)
