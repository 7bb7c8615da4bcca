from typing import Any

from django import template

from casekeep.graphs.glance import glance_at
from cases.views.sight import Sight

register = template.Library()


@register.inclusion_tag("casekeep/graphs/card.html")
def thread_card(sight: Sight) -> dict[str, Any]:
    return {"thread": glance_at(sight.case.pk, sight.reader)}
