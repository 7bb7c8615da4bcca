from tests.casekeep.integrations.mcp.test_official_client import connected
from tests.support.world import REFUND


def test_a_model_keeps_context_and_its_successor_reads_it(world, live_server):
    case = world.open()
    world.source.post("/sources", uri="crm://a", version="2")
    case.checkpoint(sources=[{"uri": "crm://a", "version": "2"}])
    with connected(live_server.url, world.agent, "auto") as host:
        ours, leased = {"case_id": case.id}, {"case_id": case.id, "lease": case.lease}
        rule, _ = (
            host.call("write_record", **ours, kind="note", lifetime="workflow", content=text)["id"]
            for text in ("Refund only to the card that paid.", "The box was wet.")
        )
        assert host.call("pin_record", record_id=rule)["pinned"]
        host.call("write_checkpoint", **leased, state="asked", open_questions=["Is there a photo?"])
        wait = host.call("start_wait", **leased, description="The customer's reply.", until=world.later(days=1))

        text = host.call("read_brief", **ours, outcome="refund", max_chars=3000)["text"]
        assert all(words in text for words in ("card that paid", "Is there a photo?", "The customer's reply."))
        assert "max_chars" in host.refusal("read_brief", **ours, max_chars=10)["errors"]
        cursor = host.call("find_records", **ours, limit=1)["next"]
        assert [each["id"] for each in host.call("find_records", **ours, cursor=cursor)["results"]] == [rule]
        assert host.call("read_record", record_id=rule)["content"] == "Refund only to the card that paid."
        assert host.call("find_sources", uri="crm://a")["results"][0]["version"] == "2"

        host.call("end_wait", wait_id=wait["id"], note="A photo came.")
        assert not host.call("unpin_record", record_id=rule)["pinned"]
        host.call(
            "write_checkpoint", **leased, state="seen", answered=[{"question": "Is there a photo?", "answer": "Yes."}]
        )
        read = host.call("read_case", **ours)
        assert (read["verdict"], read["open_questions"]) == ("continue", [])

        world.policy(mode="observe", actions={"refund": {"needs_rationale": True}})
        asked = leased | REFUND | {"outcome": "refund"}
        assert "rationale" in host.refusal("propose_effect", **asked)["errors"]
        proposal = host.call("propose_effect", **asked, rationale="The photo shows a crack.")
        permission = host.call("dispatch_effect", proposal_id=proposal["id"], lease=case.lease)
        assert (permission["may_send"], permission["would_block"]) == (True, ["approval_pending"])
