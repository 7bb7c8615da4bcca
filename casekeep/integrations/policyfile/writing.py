"""Writing YAML that means the same to every reader."""

import sys
from decimal import Decimal
from typing import Any

import yaml

from casekeep.integrations.policyfile.reading import NUMBER
from core.rules import jsontext


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    # PyYAML quotes `NO` and `007` by itself. It does not take `1e3` for a number, as newer readers do.
    style = '"' if not text.isprintable() else "'" if NUMBER.match(text) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _decimal(dumper: _Dumper, number: Decimal) -> yaml.Node:
    text = jsontext.dumps(number)
    return dumper.represent_scalar(dumper.resolve(yaml.ScalarNode, text, (True, False)), text)  # type: ignore[no-untyped-call]


_Dumper.add_representer(str, _text)
_Dumper.add_representer(Decimal, _decimal)


def write(value: Any, *, flow: bool = False) -> str:
    return yaml.dump(
        value, Dumper=_Dumper, default_flow_style=flow, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )


def one_line(value: Any) -> str:
    return write([value], flow=True).strip()[1:-1]
