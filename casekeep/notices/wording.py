"""What a notice says: its kind, a number and a link. Never content."""

from collections.abc import Sequence

from django.conf import settings
from django.urls import reverse

from casekeep.notices.kinds import Kind
from casekeep.notices.models import Notice


def link(path: str) -> str:
    return f"{settings.PUBLIC_URL}{path}"


def lines(notices: Sequence[Notice], *, most: int | None = None) -> str:
    said = [f"{Kind(each.kind).headline}. {each.title}: {link(each.path)}" for each in notices[:most]]
    if rest := len(notices) - len(said):
        said.append(f"And {rest} more: {link('/')}")
    return "\n".join(said)


def subject(notices: Sequence[Notice]) -> str:
    if len(notices) > 1:
        return f"[Casekeep] {len(notices)} things need you"
    return f"[Casekeep] {Kind(notices[0].kind).headline}: {notices[0].title}"


def letter(notices: Sequence[Notice]) -> str:
    return f"{lines(notices)}\n\nChoose your notices: {link(reverse('notices'))}\n"
