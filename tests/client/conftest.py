import httpx
import pytest

from casekeep_client import Client


@pytest.fixture
def casekeep(world, live_server):
    with Client(live_server.url, world.agent.token, retry_for=0) as client:
        yield client


class Network:
    """Stands between `client` and the server. `fault` is given each request, with a function that delivers it."""

    def __init__(self, server, stub, token):
        self.server, self.fault, self.stub = server, None, stub(self._answer)
        self.client = Client(self.stub.url, token, retry_for=0)

    def on(self, route, fault, times=1):
        """The next requests to this route meet `fault`, whose answer is the client's. None hangs up."""
        left = [times]

        def sometimes(heard, deliver):
            if not (heard.path.partition("?")[0].endswith(route) and left[0]):
                return deliver()
            left[0] -= 1
            return fault(deliver)

        self.fault = sometimes

    def _answer(self, heard):
        def deliver():
            headers = {
                name: heard.headers[name] for name in ("Authorization", "Idempotency-Key") if name in heard.headers
            }
            reply = self.server.request(heard.method, heard.path, json=heard.body, headers=headers)
            return reply.status_code, reply.content

        return self.fault(heard, deliver) if self.fault else deliver()


def lose_request(deliver):
    return None


def lose_reply(deliver):
    deliver()


@pytest.fixture
def network(world, live_server, stub):
    with httpx.Client(base_url=live_server.url, timeout=60) as server:
        network = Network(server, stub, world.agent.token)
        with network.client:
            yield network


class Shop:
    """A destination that keeps every call, and has no defence against duplicates."""

    def __init__(self):
        self.calls, self.then = [], None

    def refund(self, order, amount, note="Broken", *, idempotency_key=None):
        self.calls.append({"subject": order, "amount": amount, "note": note, "key": idempotency_key})
        return self.then() if self.then else {"id": len(self.calls)}

    def fail_with(self, error):
        def fail():
            raise error

        self.then = fail

    def find(self, effect):
        return next((call for call in self.calls if call["key"] == effect.idempotency_key), None)

    def guarded(self, case, **options):
        return case.guard(self.refund, destination="shop", subject="order", currency="USD", **options)


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def unreviewed(world):
    """Refunds need no approval."""
    world.policy(actions={"refund": {"approvals": 0}, "look_up": {"kind": "read"}})


# With these options, a guard proposes and dispatches in separate requests.
STEP_BY_STEP = {"rationale": lambda effect: "It is owed."}


def opened(client, reference="ticket-1", **opening):
    return client.case("refunds", reference=reference, objective="Refund a broken lamp.", **opening)


def raised(kind, function, /, *args, **kwargs):
    with pytest.raises(kind) as caught:
        function(*args, **kwargs)
    return caught.value
