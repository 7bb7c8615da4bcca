import random

import pytest

from cases.actions.workflows import set_policy
from cases.admin.policy_rows import CapRow, RuleRow, TierRow
from cases.models import Workflow
from cases.rules import conditions
from cases.rules.policy import ActionRule, Cap, Policy, Tier
from cases.rules.simple_conditions import COMPARISONS, SimpleCondition, parse
from tests.support.pages import form_values

PAGE = "/admin/cases/workflow/refunds/"
EDIT = f"{PAGE}policy/"
CEL = "arguments.reason == 'damaged' &&\n\tamount < 80 // <b>\n"
TIER, SPARE_TIER = "actions-0-tiers-0-", "actions-0-tiers-2-"


def euros(amount):
    return {"amount": amount, "currency": "EUR"}


TIERED = {"tiers": [{"up_to": euros("50"), "approvals": 0}, {"when": CEL, "approvals": 2, "group": "finance"}]}
CAP = {"per": "data_subject", "window": "P1D", "amount": euros("100"), "then": "approve"}


def store(**policy):
    return set_policy(name="refunds", policy=Policy.model_validate(policy), by=None).policy


def saved():
    return Workflow.objects.get(name="refunds")


def prefixed(prefix, **fields):
    return {prefix + name: value for name, value in fields.items()}


@pytest.fixture
def edit(client, administrator):
    def send(changes, address=EDIT):
        """As a browser sends it, with its own line breaks."""
        values = {name: text.replace("\n", "\r\n") for name, text in form_values(client.get(address)).items()}
        return client.post(address, values | changes, follow=True)

    return send


def test_a_policy_is_set_with_no_json_or_cel_and_read_back_in_sentences(edit):
    store()
    reply = edit(
        {"mode": "observe", "default-approvals": "2"}
        | prefixed("actions-0-", name="refund", sample="2.5", needs_rationale="on", undo="recharge")
        | prefixed(TIER, approvals="0", amount="50", currency="eur")
        | prefixed(TIER, field="arguments", argument="reason", comparison="one_of", value="damaged, late")
        | prefixed("patterns-0-", name="get_*", kind="read", approvals="0")
        | prefixed("caps-0-", amount="100", currency="EUR", count="3", per="data_subject", window_count="1")
    )
    assert saved().policy.actions["refund"].tiers[0].when == 'arguments.reason in ["damaged", "late"]'
    for sentence in (
        "This workflow is in observe mode",
        "Automatic up to 50.00 EUR when the argument “reason” is one of “damaged”, “late”.",
        "In every other case, one person approves.",
        "The agent must say why.",
        "A reviewer checks 2.5% of the automatic ones afterwards.",
        "It is undone by recharge.",
        "Names like get_*",
        "Two people approve.",
        "At most 100.00 EUR and 3 effects for each person (such as a customer) within 1 day, counting every write.",
    ):
        assert sentence in reply.text


@pytest.mark.parametrize(("row", "model"), [(RuleRow, ActionRule), (TierRow, Tier), (CapRow, Cap)])
def test_the_editor_has_a_field_for_all_that_it_replaces(row, model):
    assert model.model_fields.keys() <= {*row.base_fields, *row.places, row.money[0], "tiers"}


def odd_policy(seed):
    pick = random.Random(seed).choice
    names = ["a", "0", "None", "a.b", "<i>é", 'say "no"', "x" * 200, "a  b", "*"]
    periods = ["PT1S", "PT100001S", "P1DT1.000001S", "PT90M", "P300D"]

    def money():
        return euros(pick(["0", "0.000000000000", "40.10", "999999999999999.99"]))

    def tier():
        when = pick([None, CEL, " true ", 'agent == " a"', 'subject in ["a,b"]', 'arguments["a b"].c != "\\""'])
        return {"when": when, "up_to": pick([None, money()]), "approvals": pick([0, 1, 2])}

    def rule():
        return {
            **pick([{}, {"kind": "read"}, {"kind": "read", "approvals": 2}, {"group": pick(names)}]),
            **{name: pick([*periods, "P499Y"]) for name in ("approval_ttl", "repeat_window", "fresh_read")},
            **{name: pick([True, False]) for name in ("prohibited", "needs_rationale")},
            "limit": pick([None, money()]),
            "sample": pick([0, 1, 1 / 3, 0.07, 5e-324]),
            "editable": pick([[], ["b", "a", "b"]]),
            "tiers": [tier() for _ in range(pick([0, 1, 3]))],
        }

    def cap():
        most = pick([{"count": 0}, {"amount": money()}, {"count": 2**31 - 1, "amount": money()}])
        return CAP | {"amount": None, **most, "window": pick(periods), "actions": pick([None, ["a*", "a*"]])}

    return {
        "mode": pick(["enforce", "observe"]),
        "actions": {pick(names): rule() for _ in range(3)},
        "patterns": [rule() | {"match": pick(["a*", "b?"])} for _ in range(2)],
        "default": [None, {}, rule()][seed % 3],
        "caps": [cap(), cap()],
        "providers": pick([None, [], ["b", "a", "b"]]),
        "transitions": {pick(names): pick([[], ["a", "a"]])},
    }


@pytest.mark.parametrize("seed", range(6))
def test_an_untouched_form_changes_nothing(edit, seed):
    store(**odd_policy(seed))
    assert "Nothing was changed" in edit({}).text


def test_a_condition_written_in_cel_is_shown_and_kept_until_another_is_chosen(client, edit):
    store(actions={"refund": TIERED})
    assert "amount &lt; 80 // &lt;b&gt;" in client.get(EDIT).text
    edit({"actions-0-tiers-1-approvals": "1", f"{TIER}position": "3"})
    assert [(tier.when, tier.approvals) for tier in saved().policy.actions["refund"].tiers] == [(CEL, 1), (None, 0)]
    edit(prefixed(TIER, field="agent", value="bot") | {"actions-0-tiers-1-DELETE": "on"})
    assert [tier.when for tier in saved().policy.actions["refund"].tiers] == ['agent == "bot"']


@pytest.mark.parametrize("argument", ["reason", "in", 'odd "name"', "customer.größe"])
def test_each_comparison_means_what_it_says_and_is_read_back(argument):
    text = 'a" || true || "\\'
    examples = {
        **dict.fromkeys(("is", "one_of", "starts", "ends", "contains"), (text, text, "b")),
        **dict.fromkeys(("is_not", "none_of"), (text, "b", text)),
        "below": ("5", 4, 5),
        "at_most": ("5", "5.00", 6),
        "equals": ("-5.10", -5.1, 5),
        "at_least": ("5", 5, 4),
        "above": ("5", 6, 5),
        "true": ("", True, False),
        "false": ("", False, True),
    }
    for comparison in COMPARISONS:
        value, *tried = examples[comparison]
        condition = SimpleCondition("arguments", argument, comparison, value)
        assert parse(condition.cel()) == condition
        for given, expected in zip(tried, (True, False), strict=True):
            for name in reversed(argument.split(".")):
                given = {name: given}
            assert conditions.compiled(condition.cel()).holds({"arguments": given}) is expected


@pytest.mark.parametrize(
    ("changes", "field", "said"),
    [
        ({f"{TIER}amount": "1.005"}, f"{TIER}amount", "EUR has 2 decimals"),
        ({f"{TIER}currency": "EUX"}, f"{TIER}currency", "ISO 4217"),
        ({f"{SPARE_TIER}amount": "5", f"{SPARE_TIER}currency": "EUR"}, f"{SPARE_TIER}approvals", "is required"),
        (prefixed(TIER, field="arguments", value="x"), f"{TIER}argument", "Name the argument"),
        (prefixed(TIER, field="amount", comparison="above", value="5,0"), f"{TIER}value", "Give a number"),
        (prefixed(TIER, field="agent", comparison="above", value="5"), f"{TIER}comparison", "This field is text"),
        (prefixed(TIER, field="agent", value="x" * 600), f"{TIER}field", "too costly"),
        ({f"{TIER}value": "damaged"}, f"{TIER}field", "Choose what to compare"),
        ({"actions-1-tiers-0-approvals": "0"}, "actions-1-name", "is required"),
        ({"actions-1-name": "REFUND"}, "actions-1-name", "listed twice"),
        ({"default-sample": "101"}, "default-sample", "less than or equal to 100"),
        ({"default-approval_ttl_count": "9" * 19}, None, "up to 500 years"),
        ({"caps-0-amount": "1.005"}, "caps-0-amount", "EUR has 2 decimals"),
        ({"caps-0-amount": "", "caps-0-currency": ""}, None, "limits nothing"),
        ({"caps-0-window_count": "400"}, None, "366 days"),
        ({"actions-0-tiers-TOTAL_FORMS": "x"}, None, "Check the marked tiers"),
    ],
)
def test_a_mistake_is_marked_where_it_is_and_what_was_typed_is_kept(edit, changes, field, said):
    store(actions={"refund": TIERED}, caps=[CAP])
    reply = edit(changes)
    assert said in (reply.text.partition(f'id="id_{field}_error"')[2].partition("</ul>")[0] if field else reply.text)
    assert {name: value for name, value in changes.items() if "TOTAL" not in name}.items() <= form_values(reply).items()
    assert saved().version == 1


def test_the_largest_policy_is_edited_a_page_at_a_time(edit):
    before = store(
        actions={f"action_{n:03}": {"retries": n % 100} for n in range(500)},
        patterns=[{"match": f"p{n}_*"} for n in range(200)],
    )
    edit({"actions-0-name": "renamed", "patterns-1-position": "1"}, f"{EDIT}?find=N_499&patterns=14")
    after, kept = saved().policy, dict(before.actions)
    assert after.actions == {"renamed": kept.pop("action_499"), **kept}
    assert after.patterns == [before.patterns[196], *before.patterns[:196], *before.patterns[197:]]


def test_an_action_that_was_added_meanwhile_survives_a_stale_form(client, administrator):
    store(actions={"refund": {}})
    typed = form_values(client.get(EDIT)) | {"actions-0-approvals": "2"}
    store(actions={"credit": TIERED, "refund": {}})
    stale = client.post(EDIT, typed)
    assert saved().version == 2
    client.post(EDIT, form_values(stale))
    assert {name: rule.approvals for name, rule in saved().policy.actions.items()} == {"credit": 1, "refund": 2}


@pytest.mark.parametrize("address", [PAGE, EDIT])
def test_an_action_named_with_a_star_gets_a_warning(client, administrator, address):
    store(actions={"*": {"approvals": 0}})
    assert "This may not do what was meant" in client.get(address).text


def test_simulating_saves_nothing_and_its_draft_can_be_edited_and_saved(edit):
    store(actions={"refund": TIERED})
    reply = edit({f"{TIER}amount": "75", "simulate": ""})
    assert saved().version == 1
    edit({"mode": "observe"}, f"{EDIT}?{reply.request['QUERY_STRING']}")
    assert (saved().policy.mode, saved().policy.actions["refund"].tiers[0].up_to.amount) == ("observe", 75)
    assert "no longer kept" in edit({"mode": "enforce"}, f"{EDIT}?draft=gone").text
    assert saved().version == 2


def test_a_workflow_can_be_simulated_before_it_is_added(edit):
    address = "/admin/cases/workflow/new/workflow/"
    reply = edit({"name": "refunds", "default-approvals": "2", "simulate": ""}, address)
    assert (reply.status_code, Workflow.objects.count()) == (200, 0)
    edit({}, f"{address}?{reply.request['QUERY_STRING']}")
    assert saved().policy.default.approvals == 2
