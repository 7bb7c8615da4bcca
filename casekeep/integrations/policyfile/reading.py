"""Reading YAML, such that a value is text wherever the schema takes text, and every value has a line number.

PyYAML only parses. Its own typing would make `NO` false, `007` seven and `40.10` a float.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from casekeep.integrations.policyfile.format import Schema
from core.errors import Invalid, Problem
from core.rules import jsontext

MAX_BYTES = 1 << 20
MAX_DEPTH = 80
MAX_VALUES = 50_000
# With aliases written out. Each value counts as its length plus `_VALUE_SIZE`.
MAX_EXPANDED_SIZE = 4 << 20
_VALUE_SIZE = 20

NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]{1,100})?([eE][-+]?[0-9]{1,3})?\Z")
_DIGITS = re.compile(r"[-+]?[0-9]{1,100}\Z")
_FRACTION = re.compile(r"[-+]?[0-9]{0,100}\.[0-9]{1,100}\Z")
_NULLS = ("", "~", "null", "Null", "NULL")
_JSON_FLAGS = ("true", "True", "TRUE", "false", "False", "FALSE")
_FLAGS = {"true": True, "false": False, "yes": True, "no": False, "on": True, "off": False}
_SYNTAX_REMEDY = (
    "Use ordinary spaces, close each bracket and quote, and put quotes around a value that "
    "starts with a symbol such as * or holds a colon."
)


class Refused(Problem):
    """Faults in a file, each with its line."""

    def __init__(self, *faults: tuple[int, str]) -> None:
        super().__init__("\n".join(f"Line {line}: {message}" for line, message in sorted(faults)))


@dataclass(frozen=True)
class Document:
    value: Any
    # By dotted path, as `Invalid` names its fields.
    lines: dict[str, int]

    def line_of(self, path: str) -> int:
        """The line of a field or, if it is missing, of what should hold it."""
        while path and path not in self.lines:
            path = path.rpartition(".")[0]
        return self.lines.get(path, 1)


def read(data: bytes, schema: Schema) -> Document:
    if len(data) > MAX_BYTES:
        raise Problem(f"The file is over {MAX_BYTES >> 20} MiB. Split it, and apply each part.")
    roots = [root for root in _parse(_decode(data)) if not _is_null(root)]
    if len(roots) > 1:
        raise Refused((_line(roots[1]), "A second document starts here. Join the two, or give each its own file."))
    reader = _Reader(schema)
    return Document(reader.value(roots[0], schema, ()) if roots else {}, reader.lines)


def _decode(data: bytes) -> str:
    # YAML tells UTF-8, UTF-16 and UTF-32 apart as JSON does.
    encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, "replace").count("\n") + 1
        raise Refused((line, "This is not Unicode text. Save the file as UTF-8.")) from None


class _Loader(yaml.BaseLoader):
    depth = count = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        line = event.start_mark.line + 1
        # YAML would drop the “!” of a negated condition.
        if getattr(event, "tag", None):
            raise Refused((line, "YAML reads “!” as the start of a tag. Put the value in quotes, or remove the tag."))
        if self.depth > MAX_DEPTH:
            raise Refused((line, f"Nest no more than {MAX_DEPTH} levels deep."))
        if self.count >= MAX_VALUES:
            raise Refused((line, f"The file has over {MAX_VALUES:,} names and values. Split it, and apply each part."))
        self.count += 1
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def _parse(text: str) -> Iterator[yaml.Node]:
    """Each document. PyYAML's own messages are not passed on whole: they quote the line, which may hold a secret."""
    try:
        loader = _Loader(text)
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise Refused((line, f"Remove the control character U+{error.character:04X}.")) from None
    try:
        while loader.check_node():
            if node := loader.get_node():
                yield node
    except yaml.MarkedYAMLError as error:
        line, start = (mark.line + 1 if mark else 0 for mark in (error.problem_mark, error.context_mark))
        where = f", in what starts on line {start}" if start not in (0, line) else ""
        problem = re.sub(r" '[\w-]{2,}'", "", error.problem or "")
        raise Refused((line, f"This is not valid YAML ({problem}{where}). {_SYNTAX_REMEDY}")) from None
    except (ValueError, OverflowError):
        line = loader.line + 1
        raise Refused((line, "This escape is not a character. Correct it, or use single quotes.")) from None


class _Reader:
    """Turns nodes into values, following the schema."""

    def __init__(self, schema: Schema) -> None:
        self.shapes: dict[str, Schema] = schema["$defs"]
        self.lines: dict[str, int] = {}
        self.size = 0

    def value(self, node: yaml.Node, schema: Schema, path: tuple[str, ...]) -> Any:
        self._count(node, len(path))
        options = list(self._options(schema))
        types = {kind for option in options for kind in _types(option)}
        if isinstance(node, yaml.ScalarNode):
            return _scalar(node, types)
        if ("array" if isinstance(node, yaml.SequenceNode) else "object") not in types and types:
            raise Refused((_line(node), f"{'.'.join(path) or 'The file'}: {_wanted(types)}"))
        if isinstance(node, yaml.SequenceNode):
            items: Schema = next((option["items"] for option in options if "items" in option), {})
            return [self._member(item, item, items, (*path, str(index))) for index, item in enumerate(node.value)]
        entries = self._entries(node, len(path))
        kind = entries["type"][1].value if "type" in entries else None
        shapes = [option for option in options if "object" in _types(option)]
        shape = next((each for each in shapes if _field(each, "type").get("const", kind) == kind), {})
        return {name: self._member(*pair, _field(shape, name), (*path, name)) for name, pair in entries.items()}

    def _member(self, key: yaml.Node, node: yaml.Node, schema: Schema, path: tuple[str, ...]) -> Any:
        self.lines[".".join(path)] = _line(key)
        self.size += sum(map(len, path)) // _VALUE_SIZE
        return self.value(node, schema, path)

    def _entries(self, node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """A mapping's keys and values, with those that `<<` merges in."""
        self._count(node, depth)
        if not isinstance(node, yaml.MappingNode):
            raise Refused((_line(node), "Only a mapping can be merged. After <<, give the alias of one."))
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, item in node.value:
            self._count(key, depth)
            if not isinstance(key, yaml.ScalarNode) or (node.flow_style and _is_empty(item)):
                remedy = "Write “name: value”, or put quotes around a {placeholder} or a value with a comma."
                raise Refused((_line(key), f"YAML reads this as a name with no value. {remedy}"))
            if (name := _text(key)) in own:
                raise Refused((_line(key), f"“{name[:100]}” is also on line {_line(own[name][0])}. Keep one of them."))
            own[name] = key, item
        if "<<" not in own or not _is_plain(own["<<"][0]):
            return own
        merged = own.pop("<<")[1]
        for source in merged.value if isinstance(merged, yaml.SequenceNode) else [merged]:
            for name, pair in self._entries(source, depth + 1).items():
                own.setdefault(name, pair)
        return own

    def _options(self, schema: Schema) -> Iterator[Schema]:
        if "$ref" in schema:
            yield self.shapes[schema["$ref"].rpartition("/")[2]]
        elif "anyOf" in schema:
            for option in schema["anyOf"]:
                yield from self._options(option)
        else:
            yield schema

    def _count(self, node: yaml.Node, depth: int) -> None:
        self.size += _VALUE_SIZE + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
        if depth > MAX_DEPTH:
            raise Refused((_line(node), "An alias refers to itself, or is nested too deeply. Write it out."))
        if self.size > MAX_EXPANDED_SIZE:
            raise Refused((_line(node), "With its aliases written out, the file is too large. Use fewer, or split it."))


def _scalar(node: yaml.ScalarNode, types: set[str]) -> Any:
    text = _text(node)
    if _is_empty(node) and "null" in types:
        # Commenting out a condition, or the last of a list of providers, must not allow everything.
        raise Refused((_line(node), "This is empty. Give its value, or write null."))
    if _is_empty(node) and types & {"array", "object"}:
        return [] if "array" in types else {}
    if _is_null(node):
        return None
    if not types:
        # Where any JSON value will do, as in a request's body, what looks like JSON is JSON.
        is_json = _is_plain(node) and (text in _JSON_FLAGS or NUMBER.match(text))
        return jsontext.loads(text.lower()) if is_json else text
    if "boolean" in types and text.lower() in _FLAGS:
        return _FLAGS[text.lower()]
    if "string" not in types and types & {"integer", "number"}:
        return (
            int(text) if _DIGITS.match(text) else float(text) if NUMBER.match(text) or _FRACTION.match(text) else text
        )
    return text


def _text(node: yaml.ScalarNode) -> str:
    try:
        jsontext.check(node.value)
    except Invalid:
        raise Refused((_line(node), "This escape is half of a surrogate pair. Type the character itself.")) from None
    return str(node.value)


def _types(schema: Schema) -> list[str]:
    kinds: str | list[str] = schema.get("type", [])
    return [kinds] if isinstance(kinds, str) else kinds


def _field(shape: Schema, name: str) -> Schema:
    others = shape.get("additionalProperties") or next(iter(shape.get("patternProperties", {}).values()), None)
    field = shape.get("properties", {}).get(name, others)
    return field if isinstance(field, dict) else {}


def _wanted(types: set[str]) -> str:
    if "object" in types:
        return "Give “name: value” lines, not a list."
    if "array" in types:
        return "Give a list, with “- ” before each item."
    return "Give a single value, in quotes if it starts with a bracket or holds a colon."


def _is_plain(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style


def _is_empty(node: yaml.Node) -> bool:
    return _is_plain(node) and not node.value


def _is_null(node: yaml.Node) -> bool:
    return _is_plain(node) and node.value in _NULLS


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1
