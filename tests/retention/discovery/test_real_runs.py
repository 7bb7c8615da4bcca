"""Discovery on the messages of two public benchmarks. Run it with `-s` for the figures."""

import json
import re

import pytest

from core.db import clock
from retention.actions.store import Writer
from retention.models import Folder, Mention
from retention.queries import discovery
from retention.rules.vocabulary import Lifetime

ADDRESS = re.compile(r"[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+")
# Orders, items and products, and flights.
NUMBER = re.compile(r"#?W\d{7}\b|\b\d{10}\b|\bHAT\d{3}\b")


@pytest.fixture(scope="module")
def messages(corpus):
    airline, retail = (
        json.loads((corpus / name).read_bytes()) for name in ("tau-bench-airline.json", "tau2-bench-retail.json")
    )
    runs = [*(run["traj"] for run in airline), *(run["messages"] for run in retail["simulations"])]
    every = ([message.get("content"), message.get("tool_calls")] for run in runs for message in run)
    return list({json.dumps(each): each for each in every}.values())


def test_it_finds_the_addresses_and_takes_no_order_for_a_phone_or_a_card(world, corpus, messages, settings):
    # The hardest region for these runs: their item numbers have ten digits, as its phone numbers do.
    settings.PHONE_REGION = "US"
    writer = Writer(Folder.objects.get(pk=world.open().id), None, clock.now())
    for message in messages:
        writer.write("message", message, lifetime=Lifetime.WORKFLOW)
    world.run("discovery")

    files = "".join(path.read_text() for path in corpus.glob("tau*.json"))
    addresses = {each.lower() for each in ADDRESS.findall(files)}
    listed = set(discovery.discoveries(clock.now()).values_list("key", flat=True))
    found = [each for each in addresses if discovery.keys_of(f"email:{each}")[0] in listed]
    numbers = set(NUMBER.findall(json.dumps(messages)))
    false = Mention.objects.filter(certain=True).exclude(kind="email").values("key").distinct().count()
    print(f"{len(messages)} messages: {len(found)}/{len(addresses)} addresses, {false}/{len(numbers)} numbers")
    assert len(found) >= 0.99 * len(addresses) > 0
    assert false < 0.01 * len(numbers)
