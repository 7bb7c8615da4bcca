"""Policies that have not been saved, kept in the session while their author tries them out."""

import secrets
from dataclasses import dataclass

from django.http import HttpRequest
from django.urls import reverse

from cases.rules.policy import Policy

MAX_DRAFTS = 5
SESSION_KEY = "policy_drafts"


@dataclass(frozen=True)
class Draft:
    workflow: str
    policy: Policy
    # The version that it was made from.
    seen: int


def keep(request: HttpRequest, workflow: str, policy: Policy, *, seen: int) -> str:
    """Keep a draft in place of the oldest, and return the address of its simulation."""
    key = secrets.token_hex(6)
    draft = {"key": key, "workflow": workflow, "policy": policy.model_dump(mode="json"), "seen": seen}
    request.session[SESSION_KEY] = [*request.session.get(SESSION_KEY, []), draft][-MAX_DRAFTS:]
    return f"{reverse('simulate', args=[workflow])}?draft={key}"


def find(request: HttpRequest) -> Draft | None:
    """The draft that the address or the form names."""
    for kept in request.session.get(SESSION_KEY, []):
        if kept["key"] == (request.POST.get("draft") or request.GET.get("draft")):
            return Draft(kept["workflow"], Policy.model_validate(kept["policy"]), kept["seen"])
    return None
