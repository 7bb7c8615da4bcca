import json
import re

import jsonschema
import psutil
import pytest
import yaml
from django.core.management import CommandError

from casekeep.integrations.policyfile.format import json_schema
from cases.models import Destination, Workflow
from core.models import Event
from tests.support.instance import CHECKOUT

FILE = """
workflows:
  refunds:
    default: {approvals: 2}
    patterns:
      - {match: "get_*", kind: read}
      - {match: "export_*", kind: read, approvals: 1}
    actions:
      on: {kind: read, approvals: 1}
      refund:
        group: NO
        tiers:
          - {up_to: {amount: 40.10, currency: EUR}, approvals: 0}
    caps:
      - {per: data_subject, window: P1D, amount: {amount: 100, currency: EUR}, then: approve}
destinations:
  payments:
    settle_seconds: 300
    accepts: [connector]
"""
RECIPES = re.findall(r"```yaml\n(.*?)```", (CHECKOUT / "docs/policy.md").read_text(), re.DOTALL)
RECIPES += re.findall(r"```yaml\n(.*?)```", (CHECKOUT / "docs/policy-files.md").read_text(), re.DOTALL)


def changes_nothing(commands, text):
    events = Event.objects.count()
    return commands.apply(text).endswith("No changes.\n") and Event.objects.count() == events


def test_a_file_is_applied_once_and_exported_as_it_was_meant(commands, world):
    assert "New workflow refunds" in commands.apply(FILE)
    policy = world.admin.get("/workflows/refunds")
    assert policy["actions"]["on"]["approvals"] == 1
    assert policy["actions"]["refund"]["group"] == "NO"
    assert policy["actions"]["refund"]["tiers"][0]["up_to"]["amount"] == "40.10"
    assert Destination.objects.get().settle_seconds == 300
    assert changes_nothing(commands, FILE)
    assert changes_nothing(commands, commands.export())
    jsonschema.validate(yaml.safe_load(commands.export()), json_schema())


def test_the_differences_are_printed_and_a_dry_run_saves_none(commands):
    commands.apply(FILE)
    edited = FILE.replace("40.10", "50").replace("300", "60").replace("on: {kind: read, approvals: 1}", "mail: {}")
    edited = edited.replace(
        "    patterns:\n", "    mode: observe\n    patterns:\n      - {match: drop_*, prohibited: true}\n"
    )
    lines = commands.apply(edited, "--dry-run").splitlines()
    assert sorted(lines) == sorted(
        [
            "Workflow refunds",
            "  ~ mode: enforce -> observe",
            "  ~ actions.refund.tiers.0.up_to.amount: '40.10' -> '50'",
            "  - actions.on: {kind: read, approvals: 1}",
            "  + actions.mail: {approvals: 1}",
            "  + patterns.0: {match: drop_*, approvals: 1, prohibited: true}",
            "Destination payments",
            "  ~ settle_seconds: 300 -> 60",
            "Dry run: nothing was saved.",
        ]
    )
    assert changes_nothing(commands, FILE)
    assert commands.apply(edited).splitlines() == [*lines[:-1], "Applied."]


def test_one_fault_stops_everything_and_each_is_reported_with_its_line(commands):
    refusal = commands.refusal("""
        workflows:
          good: {}
          v1.2:
            actions:
              pay.out:
                aprovals: 2
                limit:
                  amount: 5
          Good: {}
          cents:
            actions:
              pay: {limit: {amount: 1.001, currency: EUR}}
          a/b: {}
          plain: text
        destinations:
          fine: {}
          shop:
            brokered: true
    """)
    for line, words in [
        (6, "check its spelling"),
        (7, "limit.currency: This field is required"),
        (9, "another spelling"),
        (12, "Round the amount"),
        (13, "use no slash"),
        (14, "Give “name: value” lines"),
        (18, "Set one up"),
    ]:
        assert re.search(rf"^Line {line}: .*{words}", refusal, re.MULTILINE), refusal
    assert not Workflow.objects.exists()
    assert not Destination.objects.exists()
    assert not Event.objects.exists()


def test_a_misspelt_section_is_refused_and_an_empty_file_is_not(commands):
    assert "Line 2: workflow: There is no such field" in commands.refusal("# Ours\nworkflow: {}")
    assert commands.apply("# Nothing yet\n") == "No changes: the file is empty.\n"


def test_what_the_file_does_not_name_is_left(commands, world):
    world.policy("other", environment="test")
    world.destination(enabled=False)
    commands.apply(FILE)
    assert world.admin.get("/workflows/other")["environment"] == "test"
    assert not Destination.objects.get().enabled
    assert yaml.safe_load(commands.export("OTHER")) == {"workflows": {"other": {"environment": "test"}}}
    with pytest.raises(CommandError, match="no workflow 'none'"):
        commands.export("none")


def test_policies_stored_by_the_first_release_are_exported_and_applied_unchanged(commands, world):
    actions = {"Refund": {"approvals": 0, "retries": 1}, "refund": {"approvals": 2}, "*": {"approvals": 0}}
    Workflow.objects.create(name="refunds", version=3, document={"actions": actions})
    Workflow.objects.create(name="Refunds", version=1, document={"providers": []})
    Workflow.objects.create(name="unset")
    Destination.objects.bulk_create([Destination(name="shop"), Destination(name="Shop", enabled=False)])
    exported = commands.export()
    assert yaml.safe_load(exported)["workflows"]["refunds"]["actions"]["refund"] == {"approvals": 2, "retries": 1}
    assert changes_nothing(commands, exported)
    assert "To cover every other action, use default." in commands.apply(exported)
    assert "use default" in world.admin.get("/workflows/refunds")["notes"][0]
    for read in world.admin.get("/workflows")["results"]:
        assert world.admin.put(f"/workflows/{read['name']}", **read) == read


def test_the_journal_says_who_applied_it(commands, world):
    assert "admin role" in commands.refusal(FILE, "--as", world.reviewer.actor.name)
    commands.apply(FILE, "--as", world.admin.actor.name)
    events = Event.objects.filter(type__in=["policy.set", "destination.set", "policy_file.applied"]).order_by("number")
    assert [event.actor for event in events] == [world.admin.actor] * 3
    account = psutil.Process().username()
    assert events[2].data == {"account": account, "workflows": ["refunds"], "destinations": ["payments"]}


def test_workflows_are_listed_in_pages_and_only_a_change_makes_a_version(world):
    assert [world.policy(name)["version"] for name in "bab"] == [1, 1, 1]
    first = world.admin.get("/workflows?limit=1")
    second = world.admin.get(first["next"].partition("/api/v1")[2])
    assert [page["results"][0]["name"] for page in (first, second)] == ["a", "b"]
    changed = world.policy("a", **first["results"][0] | {"environment": "test"})
    assert (changed["version"], changed["environment"]) == (2, "test")


def test_the_published_schema_is_the_codes():
    published = json.loads((CHECKOUT / "docs/policy.schema.json").read_text())
    assert published == json_schema(), "Run `casekeep export_policy --schema > docs/policy.schema.json`."
    jsonschema.Draft202012Validator.check_schema(published)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"workflows": {"w": {"actions": {"a": {"approvals": 3}}}}}, published)


def test_the_manuals_recipes_apply(commands, monkeypatch):
    monkeypatch.setenv("POLICY_SECRET_SHOP", "shop-token-1")
    assert len(RECIPES) > 2
    for recipe in RECIPES:
        jsonschema.validate(yaml.safe_load(recipe), json_schema())
        assert commands.apply(recipe).endswith("Applied.\n")
        assert changes_nothing(commands, commands.export())
