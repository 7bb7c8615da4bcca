from typing import Any

from django import template

from casekeep.integrations.graphs.summary import readable_record, summarise_thread
from casekeep.integrations.transcripts.dialogue import read_dialogue
from cases.views.case_page import CasePage
from retention.queries.access import Reading

register = template.Library()


@register.inclusion_tag("graphs/card.html")
def thread_card(case_page: CasePage) -> dict[str, Any]:
    """The case's conversation, and the state of its LangGraph thread, as far as it has either."""
    thread = summarise_thread(case_page.case.pk, case_page.reader)
    dialogue = read_dialogue(case_page.record, case_page.reader, thread.messages if thread else ())
    return {"thread": thread, "dialogue": dialogue}


@register.simple_tag
def thread_record(case_page: CasePage, reading: Reading) -> dict[str, Any] | None:
    return readable_record(reading, case_page.reader)
