"""A tier's condition, in CEL. Its cost is bounded by its text when it is saved, and by its arguments when it is run."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

import regex
from cel_expr_python import cel

MAX_LENGTH = 500
MAX_LOOPS = 3
# Arguments past any of these are not read, so that a condition on them is in doubt.
MAX_VALUES = 2_000
MAX_CHARACTERS = 100_000
MAX_DEPTH = 32
# For a loop that reads the arguments again on each turn: its turns, times their size.
MAX_LOOP_COST = 2_000_000
# A regular expression is compiled each time that it is used, at a cost that grows with its counted repeats.
MAX_REPEATS = 100
MAX_VALUES_MATCHED = 200

TEXT_VARIABLES = ("action", "subject", "destination", "currency", "environment", "agent")
VARIABLES = (*TEXT_VARIABLES, "amount", "arguments")

_TOKEN = regex.compile(
    r"""//[^\n]*
    | [bB]?[rR](?P<raw>'{3}|"{3}|'|").*?(?P=raw)
    | [bB]?(?P<quote>'{3}|"{3}|'|")(?:\\.|[^\\])*?(?P=quote)
    | `[^`]*` | \w+ | \S""",
    regex.VERBOSE | regex.DOTALL,
)
_LOOPS = frozenset({"all", "exists", "exists_one", "filter", "map"})
_FAULT = regex.compile(r"<input>:\d+:(?P<column>-?\d+): (?P<what>[^\n]*)")
_UNDECLARED = regex.compile(r"undeclared reference to '(?P<name>[^']*)'")
_REPEAT = regex.compile(r"\{(?:\d*,)?(\d+),?\}")
_COSTLY = regex.compile(r"\\[pP]|\)(\\Q\\E)*\{\d")
_SAMPLE = {"amount": 1.0} | dict.fromkeys(TEXT_VARIABLES, "1")


class _Unreadable(Exception):
    """A value is too large for a condition, or CEL cannot hold it exactly."""


@dataclass(frozen=True)
class Condition:
    program: cel.Expression
    variables: frozenset[str]
    # The tokens that are inside its loops.
    looped: tuple[str, ...]

    def holds(self, values: Mapping[str, Any]) -> bool | None:
        """Whether it holds, or None if that is in doubt. A variable that is missing is an error, and never null."""
        data = {}
        for name in self.variables & values.keys():
            size = _Size()
            try:
                data[name] = _cel_value(values[name], size)
            except _Unreadable:
                continue
            if self._is_too_costly_on(size):
                return None
        try:
            result = self.program.eval(data=data)
        except RuntimeError:
            return None
        return bool(result.value()) if result.type() == cel.Type.BOOL else None

    def _is_too_costly_on(self, size: "_Size") -> bool:
        rereads = self.looped.count("arguments") + self.looped.count("subject")
        too_many_matches = self.looped.count("matches") * size.values > MAX_VALUES_MATCHED
        return too_many_matches or rereads * size.values * (size.values + size.characters) > MAX_LOOP_COST


def check_condition(text: str) -> str:
    compiled(text)
    return text


@lru_cache(maxsize=2048)
def compiled(text: str) -> Condition:
    """The condition, or a `ValueError` that says how to mend it."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"This is too costly: it has more than {MAX_LENGTH} characters. Split it into several tiers.")
    if not all(character.isprintable() or character in "\n\t" for character in text):
        raise ValueError("This has an invisible character. Remove it, or write it as an escape such as \\u200b.")
    program = _compile(text)
    if program.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
        raise ValueError("This is neither true nor false. Write a comparison, such as amount > 50.")
    tokens = [token[0] for token in _TOKEN.finditer(text) if not token[0].startswith("//")]
    _check_expressions(tokens)
    variables = frozenset(VARIABLES).intersection(tokens)
    condition = Condition(program, variables, _looped(tokens))
    if "arguments" not in variables:
        _check_types(program)
    return condition


@cache
def _environment() -> cel.Env:
    # The amount is a double. Declared as one, it could not be compared with a whole number.
    types = dict.fromkeys(VARIABLES, cel.Type.DYN) | dict.fromkeys(TEXT_VARIABLES, cel.Type.STRING)
    return cel.NewEnv(variables=types)


def _compile(text: str) -> cel.Expression:
    try:
        return _environment().compile(text)
    except RuntimeError as error:
        if unknown := _UNDECLARED.search(str(error)):
            known = f"Use CEL's standard functions, and these variables: {', '.join(sorted(VARIABLES))}."
            raise ValueError(f"A condition has no “{unknown['name']}”. {known}") from None
        where = f" at column {fault['column']} ({fault['what']})" if (fault := _FAULT.search(str(error))) else ""
        raise ValueError(f"This is not valid CEL{where}. Write one such as arguments.reason == 'damaged'.") from None


def _check_types(program: cel.Expression) -> None:
    """Try it once, for the faults that the compiler cannot see because the amount's type is left open."""
    result = program.eval(data=_SAMPLE)
    if result.type() == cel.Type.ERROR and "No matching overloads" in result.value():
        raise ValueError("This mixes types. Compare amount with a number, and in arithmetic write 2.0 for 2.")
    if result.type() not in (cel.Type.BOOL, cel.Type.ERROR):
        raise ValueError("This is neither true nor false. Write a comparison, such as amount > 50.")


def _check_expressions(tokens: list[str]) -> None:
    """Refuse a regular expression that is broken, or whose cost is not known until it is run."""
    for index, token in enumerate(tokens):
        if token != "matches" or tokens[index + 1 : index + 2] != ["("]:
            continue
        literal, *after = tokens[index + 2 : index + 4]
        if literal[-1] not in "'\"" or after != [")"]:
            raise ValueError("Give matches one quoted regular expression, as in subject.matches('^order-').")
        expression = str(_compile(literal).eval(data={}).value())
        if _COSTLY.search(expression) or sum(map(int, _REPEAT.findall(expression))) > MAX_REPEATS:
            remedy = (
                f"Use no \\p class and no {{n}} after a group, and keep the sum of every {{n}} within {MAX_REPEATS}."
            )
            raise ValueError(f"This regular expression is too costly. {remedy}")
        if _compile(f"''.matches({literal})").eval(data={}).type() == cel.Type.ERROR:
            raise ValueError(f"{literal} is not a regular expression. Write it in RE2's syntax.")


def _looped(tokens: list[str]) -> tuple[str, ...]:
    """The tokens inside loops. It refuses loops that are nested, or too many."""
    loops, looped, brackets = list[str](), list[str](), list[bool]()
    for before, token in zip(["", *tokens], tokens, strict=False):
        if token == "(":
            if before in _LOOPS:
                if any(brackets):
                    raise ValueError("This is too costly: it has a loop inside a loop. Use one loop, or several tiers.")
                loops.append(before)
            brackets.append(before in _LOOPS)
        elif token == ")":
            brackets.pop()
        elif any(brackets):
            looped.append(token)
    if len(loops) > MAX_LOOPS or loops.count("map") > 1:
        raise ValueError(f"This is too costly. Use at most {MAX_LOOPS} loops, of which one may be a map.")
    return tuple(looped)


@dataclass
class _Size:
    values: int = 0
    characters: int = 0


def _cel_value(value: Any, size: _Size, depth: int = 0) -> Any:
    size.values += 1
    size.characters += len(value) if isinstance(value, str) else 0
    if size.values > MAX_VALUES or size.characters > MAX_CHARACTERS or depth > MAX_DEPTH:
        raise _Unreadable
    if isinstance(value, dict):
        return {_cel_value(key, size): _cel_value(item, size, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_cel_value(item, size, depth + 1) for item in value]
    if isinstance(value, Decimal):
        # Decimals that survive this round trip are ordered as their doubles are, so comparing them is exact.
        if Decimal(repr(float(value))) != value:
            raise _Unreadable
        return float(value)
    if isinstance(value, str) and regex.search(r"[\x00\p{Surrogate}]", value):
        raise _Unreadable
    return value
