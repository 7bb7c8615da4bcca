"""A refund through Casekeep's MCP tools. A script stands in for the model, so this needs no model key.

Set CASEKEEP_URL and CASEKEEP_TOKEN, and `pip install mcp`. Run it once to propose the refund, and again once a
reviewer has approved. However often it runs, it pays once.
"""

import asyncio
import os

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


def pay(order, amount, currency, idempotency_key):
    """Your payment service goes here."""
    print(f"Paid {amount} {currency} for {order}.")
    return {"id": f"refund-{idempotency_key}"}


async def refund(casekeep):
    async def call(tool, **arguments):
        result = await casekeep.call_tool(tool, arguments)
        if result.is_error:
            raise SystemExit(result.content[0].text)
        return result.structured_content["data"]

    case = await call(
        "open_case",
        workflow="returns",
        reference="ticket-2044",
        objective="Refund a cracked teapot.",
        outcomes=[{"key": "refund", "description": "Pay back 25 dollars."}],
    )
    resumed = await call("resume_case", case_id=case["id"])
    if not resumed["lease"]:
        raise SystemExit(resumed["blockers"][0]["message"])
    lease, (outcome,) = resumed["lease"]["token"], resumed["case"]["outcomes"]

    if outcome["next"] == "propose":
        await call("write_checkpoint", case_id=case["id"], lease=lease, state="checked", summary="It came cracked.")
        await call(
            "propose_effect",
            case_id=case["id"],
            lease=lease,
            outcome="refund",
            action="refund",
            subject="order-2044",
            destination="shop",
            amount="25.00",
            currency="USD",
        )
    elif outcome["next"] == "dispatch":
        permit = await call("dispatch_effect", proposal_id=outcome["proposal"]["id"], lease=lease)
        if permit["may_send"]:
            receipt = pay(permit["subject"], permit["amount"], permit["currency"], permit["idempotency_key"])
            await call("report_result", attempt_id=permit["id"], result="accepted", receipt=receipt)

    await call("pause_case", case_id=case["id"], lease=lease)
    print("Next:", (await call("read_case", case_id=case["id"]))["outcomes"][0]["next"])


async def main():
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {os.environ['CASEKEEP_TOKEN']}"}, timeout=30) as http,
        Client(streamable_http_client(f"{os.environ['CASEKEEP_URL']}/mcp", http_client=http)) as casekeep,
    ):
        await refund(casekeep)


if __name__ == "__main__":
    asyncio.run(main())
