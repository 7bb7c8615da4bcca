"""The text of a notice: its kind, a number and a link. Never content."""

from collections.abc import Sequence

from django.conf import settings
from django.urls import reverse

from casekeep.dashboard.notices.kinds import Kind
from casekeep.dashboard.notices.models import Notice

LINES_IN_MAIL = 50


def link(path: str) -> str:
    return f"{settings.PUBLIC_URL}{path}"


def lines(notices: Sequence[Notice], *, limit: int | None = None) -> str:
    texts = [_text(each) for each in notices[:limit]]
    if rest := len(notices) - len(texts):
        texts.append(f"And {rest:,} more: {link('/')}")
    return "\n".join(texts)


def subject(notices: Sequence[Notice]) -> str:
    if len(notices) > 1:
        return f"[Casekeep] {len(notices):,} things need you"
    return f"[Casekeep] {Kind(notices[0].kind).headline}: {notices[0].title}"


def body(notices: Sequence[Notice]) -> str:
    return f"{lines(notices, limit=LINES_IN_MAIL)}\n\nChoose your notices: {link(reverse('notices'))}\n"


def _text(notice: Notice) -> str:
    return f"{Kind(notice.kind).headline}. {notice.title}: {link(notice.path)}\n{notice.detail}".rstrip()
