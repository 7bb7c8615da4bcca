"""Retention rules and records, in few words."""

from itertools import islice
from typing import Any

from django import template
from django.utils.text import Truncator

from core.rules import jsontext
from core.web.display.quantities import counted
from retention.display.wording import rule_words

register = template.Library()
register.filter("rule_words", rule_words)
register.filter("counted", counted)


@register.filter
def excerpt(content: Any) -> str:
    parts = (str(leaf)[:200] for _, leaf in islice(jsontext.leaves(content), 20) if leaf not in (None, ""))
    return Truncator(" · ".join(parts)).chars(140)
