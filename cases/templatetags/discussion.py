"""A case's discussion, within another page."""

from typing import Any

from django import template

from cases.views.case_page import CasePage
from cases.views.discussion import discussion_context

register = template.Library()
LATEST_POSTS = 3


@register.simple_tag
def latest_discussion(case_page: CasePage) -> dict[str, Any]:
    return discussion_context(case_page, per_page=LATEST_POSTS)
