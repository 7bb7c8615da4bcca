"""The manual's quick starts, as they are written."""

import re
from importlib import import_module

import pytest

from cases.models import Proposal
from tests.client.frameworks.conftest import call
from tests.client.frameworks.script import Script
from tests.support.instance import CHECKOUT

MAX_ADDED_LINES = 5


def quick_start(heading):
    """The section's program, and the same without the lines that are marked as added."""
    section = (CHECKOUT / "docs/frameworks.md").read_text().partition(f"## {heading}\n")[2]
    lines = re.search(r"```python\n(.*?)```", section, re.DOTALL)[1].splitlines()
    return lines, [line for line in lines if not line.endswith("# added")]


@pytest.mark.parametrize(
    ("heading", "framework"), [("LangChain", "langchain"), ("OpenAI Agents SDK", "openai"), ("Pydantic AI", "pydantic")]
)
def test_a_few_lines_make_the_frameworks_own_program_wait_and_pay_once(
    heading, framework, world, live_server, shop, monkeypatch
):
    monkeypatch.setenv("CASEKEEP_URL", live_server.url)
    monkeypatch.setenv("CASEKEEP_TOKEN", world.agent.token)
    models = import_module(f"tests.client.frameworks.{framework}_agent")

    def run(lines, call_id):
        shop.paid.clear()
        exec("\n".join(lines), {"model": models.scripted_model(Script([call(call_id)])), "refund": shop.refund})
        return len(shop.paid)

    guarded, own = quick_start(heading)
    assert len(guarded) - len(own) <= MAX_ADDED_LINES
    assert "casekeep" not in "".join(own).lower()
    assert (run(own, "call-1"), run(guarded, "call-2")) == (1, 0)
    world.approve({"id": Proposal.objects.get().pk, "revision": 1})
    assert (run(guarded, "call-3"), run(guarded, "call-4")) == (1, 0)
