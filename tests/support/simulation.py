"""History for a policy to be simulated on."""

import io
import json
from types import SimpleNamespace
from uuid import uuid4

from django.core.management import call_command

from cases.admin import policy_drafts
from cases.rules.policy import Policy


def usd(amount):
    return {"amount": str(amount), "currency": "USD"}


SMALL_REFUNDS = {"actions": {"refund": {"tiers": [{"up_to": usd(50), "approvals": 0}]}}}


def asked(world, amount, action="refund", **case):
    """A proposal in a case of its own."""
    return world.open(**case).propose(action=action, subject=f"order-{uuid4().hex[:8]}", amount=str(amount))


def drafted(client):
    """The address of a draft that is kept in the client's session."""
    request = SimpleNamespace(session=client.session)
    address = policy_drafts.keep(request, "refunds", Policy.model_validate(SMALL_REFUNDS), seen=0)
    request.session.save()
    return address


def import_calls(folder, *runs):
    """Import a run for each list of amounts in cents, with a refund for each."""
    lines = []
    for run, amounts in enumerate(runs):
        messages = [{"role": "user", "content": f"Refund basket {run}."}]
        for number, cents in enumerate(amounts):
            arguments = json.dumps({"order_id": f"order-{run}-{number}", "cents": cents})
            call = {"id": str(number), "type": "function", "function": {"name": "refund", "arguments": arguments}}
            messages.append({"role": "assistant", "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": str(number), "content": "Done."})
        lines.append(json.dumps({"messages": messages}))
    (folder / "runs.jsonl").write_text("\n".join(lines))
    quiet = {"stdout": io.StringIO(), "stderr": io.StringIO()}
    call_command("import_transcripts", folder / "runs.jsonl", "--workflow", "refunds", **quiet)
