"""The context that every simulation page starts from."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from cases.admin import policy_drafts
from cases.admin.policy_display import describe
from cases.admin.policy_drafts import Draft
from cases.models import Workflow
from cases.queries.simulation import HISTORY_READERS, load_workflow
from cases.rules.policy import Policy
from core.errors import NotFound
from core.rules.roles import Role
from core.web.binding import Shown, digest, shows
from core.web.pages import PageRequest

PAGE_SIZE = 50
NO_DRAFT = (
    f"This draft is gone. Only you can open your drafts, and your latest {policy_drafts.MAX_DRAFTS} are kept until "
    "you sign out. Make it again in the policy editor."
)


@dataclass(frozen=True)
class Trial:
    """A workflow and the policy being tried on it: a draft, or else the one in force."""

    request: PageRequest
    workflow: Workflow
    draft: Draft | None
    shown: Shown

    @classmethod
    def of(cls, request: PageRequest, name: str) -> "Trial":
        workflow, draft = load_workflow(name, request.user), policy_drafts.find(request)
        if ("draft" in request.GET or "draft" in request.POST) and not (draft and draft.workflow == name):
            raise NotFound(NO_DRAFT)
        state = {"Version": workflow.version, "Draft": draft and digest(draft.policy.model_dump_json())}
        return cls(request, workflow, draft, shows(request, state))

    @property
    def policy(self) -> Policy:
        return self.draft.policy if self.draft else self.workflow.policy

    @property
    def name(self) -> str:
        return self.draft.workflow if self.draft else self.workflow.name

    @property
    def reads_history(self) -> bool:
        return self.request.user.has(*HISTORY_READERS)

    @property
    def may_save(self) -> bool:
        return self.request.user.has(Role.ADMIN)

    @property
    def is_stored(self) -> bool:
        return not self.workflow._state.adding

    @property
    def descriptions(self) -> dict[str, Any]:
        return {"before": describe(self.workflow.policy), "after": describe(self.policy)}

    def render(self, tab: str, /, **context: Any) -> HttpResponse:
        title = f"A draft policy for {self.name}" if self.draft else f"The policy of {self.name}"
        return render(self.request, f"simulation/{tab}.html", {"title": title, "trial": self, "tab": tab, **context})
