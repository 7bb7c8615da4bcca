"""Drawing the inbox's rows. They are most of its page, and Jinja draws them several times as fast as Django does."""

from collections.abc import Sequence

import jinja2
from django.conf import settings
from django.template.defaultfilters import truncatechars
from django.utils.safestring import SafeString, mark_safe

from casekeep.dashboard.inbox.links import link
from casekeep.dashboard.inbox.rows import Details
from casekeep.dashboard.inbox.section import Item
from core.models import Actor
from core.templatetags import ui
from core.web.display.values import visible

_jinja = jinja2.Environment(
    loader=jinja2.FileSystemLoader(settings.ASSETS / "templates"), autoescape=True, undefined=jinja2.StrictUndefined
)
_jinja.filters.update(visible=visible, shortened=lambda text, to: truncatechars(text, to) if len(text) > to else text)
_jinja.globals.update(badge=ui.badge, fields=ui.fields, icon=ui.icon, money=ui.money, url=link, when=ui.when)


def inbox_rows(
    rows: Sequence[tuple[Item, Details]], user: Actor, *, tickable: bool = False, in_bulk: bool = False
) -> SafeString:
    template = _jinja.get_template("inbox/rows.jinja.html")
    return mark_safe(template.render(rows=rows, user=user, tickable=tickable, in_bulk=in_bulk))
