from datetime import date

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langgraph.types import Command
from playwright.sync_api import expect

from casekeep_client import Client
from casekeep_client.langgraph import CasekeepSaver
from tests.casekeep.integrations.graphs.graphs import PAT, asking, thread
from tests.support.pages import accessibility_faults, person, sign_in


def test_a_reviewer_sees_where_a_thread_stands(world, live_server, page):
    call = {"id": "1", "name": "find_order", "args": {"order": "A-17", "since": date(2030, 1, 31)}}
    messages = [
        *(HumanMessage(f"Earlier message {n}") for n in range(14)),
        HumanMessage("My lamp <script>alert(1)</script> arrived broken."),
        AIMessage("", tool_calls=[call]),
        ToolMessage("One lamp, 40.00 USD.", tool_call_id="1", name="find_order"),
    ]
    config = thread("ticket-4711", casekeep_subjects=[PAT])
    person("rita", "reviewer")
    sign_in(page, live_server.url, "rita")
    with Client(live_server.url, world.agent.token) as client:
        saver = CasekeepSaver(client, workflow="refunds")
        asking(saver).invoke({"messages": messages}, config)
        page.goto(f"{live_server.url}/cases/{saver.case_id(config)}/")
        card = page.locator("#thread")
        for text in ("Waiting at an interrupt", "Refund the lamp?"):
            expect(card).to_contain_text(text)
        conversation = page.locator("#conversation")
        for text in ("Earlier message 0", "<script>alert(1)</script>", "Called find_order", "2030-01-31", "One lamp"):
            expect(conversation).to_contain_text(text)
        expect(conversation.locator(".turn.user")).to_have_count(15)
        assert accessibility_faults(page) == []

        card.get_by_role("link", name="Its record").click()
        expect(page.locator("main")).to_contain_text("arrived broken.", use_inner_text=True)
        expect(page.locator("main")).not_to_contain_text("$piece", use_inner_text=True)
        page.go_back()

        asking(saver).invoke(Command(resume="Refunded."), config)
        page.reload()
        expect(page.locator("main")).to_contain_text("Refunded.")
        expect(card).not_to_contain_text("Waiting")
        saver.delete_thread("ticket-4711")
        page.reload()
        expect(card).to_contain_text("Its state was deleted")
