"""Conditions of one comparison, which the editor writes as CEL and reads back."""

import json
import re
from dataclasses import dataclass

from core.errors import Invalid

ARGUMENT = "arguments"
FIELDS = {
    ARGUMENT: "an argument",
    "amount": "the amount",
    "currency": "the currency",
    "subject": "the subject",
    "destination": "the destination",
    "environment": "the environment",
    "agent": "the agent",
    "action": "the action",
}
# For each comparison, its words and its CEL. The second placeholder says what kind of value it takes.
COMPARISONS = {
    "is": ("is", "{field} == {text}"),
    "is_not": ("is not", "{field} != {text}"),
    "one_of": ("is one of", "{field} in {texts}"),
    "none_of": ("is none of", "!({field} in {texts})"),
    "starts": ("starts with", "{field}.startsWith({text})"),
    "ends": ("ends with", "{field}.endsWith({text})"),
    "contains": ("contains", "{field}.contains({text})"),
    "below": ("is less than", "double({field}) < {number}"),
    "at_most": ("is at most", "double({field}) <= {number}"),
    "equals": ("is the number", "double({field}) == {number}"),
    "at_least": ("is at least", "double({field}) >= {number}"),
    "above": ("is more than", "double({field}) > {number}"),
    "true": ("is yes (true)", "{field} == true"),
    "false": ("is no (false)", "{field} == false"),
}
_RESERVED = """true false null in as break const continue else for function if import let loop package namespace return
    var void while""".split()  # noqa: SIM905
_STRING = r'"(?:[^"\\]|\\["\\])*"'
_STEP = rf"\.([A-Za-z_]\w*)|\[({_STRING})\]"
_NUMBER = r"-?[0-9]{1,15}(?:\.[0-9]{1,12})?"
_PARTS = {
    "field": rf"(?P<field>{'|'.join(FIELDS)})(?P<steps>(?:{_STEP})*)",
    "text": rf"(?P<text>{_STRING})",
    "texts": rf"(?P<texts>\[{_STRING}(?:, {_STRING})*\])",
    "number": rf"(?P<number>{_NUMBER})",
}
_PATTERNS = {
    name: re.compile(re.sub(r"\\\{(\w+)\\\}", lambda part: _PARTS[part[1]], re.escape(cel)))
    for name, (_, cel) in COMPARISONS.items()
}


@dataclass(frozen=True)
class SimpleCondition:
    field: str
    argument: str
    """With a dot before each nested name."""
    comparison: str
    value: str

    def __str__(self) -> str:
        words, cel = COMPARISONS[self.comparison]
        field = f"the argument “{self.argument}”" if self.argument else FIELDS[self.field]
        value = self.value if "{number}" in cel else ", ".join(f"“{each}”" for each in self._values())
        return f"{field} {words} {value}".strip()

    def cel(self) -> str:
        """Raises `Invalid`, naming the part to change."""
        self._check()
        steps = "".join(map(_step, self.argument.split("."))) if self.argument else ""
        return COMPARISONS[self.comparison][1].format(
            field=self.field + steps,
            text=_literal(self.value),
            texts=_literal(self._values()),
            number=self.value if "." in self.value else f"{self.value}.0",
        )

    def _values(self) -> list[str]:
        parts = self.value.split(",") if "{texts}" in COMPARISONS[self.comparison][1] else [self.value]
        return [part.strip() for part in parts if part.strip()]

    def _check(self) -> None:
        cel = COMPARISONS[self.comparison][1]
        numeric, textual = "{number}" in cel, "{text" in cel
        if self.field == ARGUMENT and not (all(self.argument.split(".")) and self.argument.isprintable()):
            raise Invalid(
                {"argument": "Name the argument, such as reason, or customer.country for one inside another."}
            )
        if self.field != ARGUMENT and self.argument:
            raise Invalid({"argument": "This would have no effect. Choose “an argument”, or empty it."})
        if self.field == "amount" and not numeric:
            raise Invalid({"comparison": "An amount is a number. Choose a comparison such as “is at most”."})
        if self.field not in (ARGUMENT, "amount") and not textual:
            raise Invalid({"comparison": "This field is text. Choose a comparison such as “is”."})
        if numeric and not re.fullmatch(_NUMBER, self.value):
            raise Invalid({"value": "Give a number, such as 3 or 49.90."})
        if textual and not (self._values() and self.value.isprintable()):
            raise Invalid({"value": "Give the text to compare with, on one line."})
        if self.value and not (numeric or textual):
            raise Invalid({"value": "This comparison takes no value. Empty it."})


def parse(cel: str) -> SimpleCondition | None:
    """The simple condition that is written as exactly this CEL, if there is one."""
    for comparison, pattern in _PATTERNS.items():
        if not (match := pattern.fullmatch(cel)):
            continue
        parts = match.groupdict()
        try:
            steps = [name or json.loads(quoted) for name, quoted in re.findall(_STEP, parts["steps"])]
            texts = json.loads(parts.get("texts") or f"[{parts.get('text', '')}]")
            value = parts.get("number", "").removesuffix(".0") or ", ".join(texts)
            found = SimpleCondition(parts["field"], ".".join(steps).strip(), comparison, value.strip())
            return found if found.cel() == cel else None
        except (Invalid, ValueError):
            return None
    return None


def _step(name: str) -> str:
    return f".{name}" if name.isascii() and name.isidentifier() and name not in _RESERVED else f"[{_literal(name)}]"


def _literal(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)
