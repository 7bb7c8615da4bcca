"""Only the record store holds content. A new column that could hold any must be accounted for here."""

from io import StringIO

from django.apps import apps
from django.core.management import call_command
from django.db import connection

from core.fields import NameField, PseudonymField

GOVERNED = {"retention_record": {"body", "key", "search"}}

CONTENT_FREE = {
    # Django's own bookkeeping. Sessions hold identifiers, and the admin's log is never written.
    "auth_group": {"name"},
    "auth_permission": {"name", "codename"},
    "django_admin_log": {"object_id", "object_repr", "change_message"},
    "django_content_type": {"app_label", "model"},
    "django_migrations": {"app", "name"},
    "django_session": {"session_key", "session_data"},
    # Sign-in. A link to the provider is a hash with no claims, and a second factor is encrypted.
    "core_cacheentry": {"cache_key", "value"},
    "mfa_authenticator": {"type", "data"},
    "socialaccount_socialaccount": {"provider", "uid", "extra_data"},
    # Tables of django-allauth that are never written.
    "account_emailaddress": {"email"},
    "account_emailconfirmation": {"key"},
    "socialaccount_socialapp": {"provider", "provider_id", "name", "client_id", "secret", "key", "settings"},
    "socialaccount_socialtoken": {"token", "token_secret"},
    # Staff accounts and settings, which are about no case.
    "core_actor": {"name", "email", "password"},
    "cases_workflow": {"document"},
    "cases_policyversion": {"document"},
    "cases_revision": {"rule_document"},
    "cases_spotcheck": {"rule", "tier", "condition"},
    "cases_approval": {"rule_document"},
    "retention_retentionclass": {"name", "reason"},
    "retention_purpose": {"description", "basis_detail", "people", "data", "recipients", "transfers"},
    "retention_controller": {"name", "contact", "joint_controllers", "representative", "officer", "security"},
    "retention_replytemplate": {"text"},
    "cases_freeze": {"reason", "lift_reason"},
    "reconciliation_connection": {"sealed"},
    "reconciliation_receiver": {"sealed"},
    "core_sitekey": {"sealed"},
    "core_webhook": {"sealed"},
    # Names, numbers and hashes.
    "core_message": {"body"},
    "subscriptions_subscription": {"position"},
    "core_event": {"data", "commitment", "hash"},
    "notices_notice": {"detail"},
    "cases_todo": {"message", "remedy"},
    "core_backupstate": {"error"},
    "core_ledgerentry": {"line"},
    "retention_journalcheck": {"head"},
    "core_stream": {"head"},
    "metrics_series": {"labels"},
    "metrics_casetotal": {"times"},
    "metrics_total": {"times"},
}

COLUMNS = """
SELECT table_name, column_name FROM information_schema.columns
WHERE table_schema = 'public'
  AND ltrim(udt_name, '_') IN ('text', 'varchar', 'bpchar', 'json', 'jsonb', 'bytea', 'tsvector')
"""


def declared_by_type():
    for model in apps.get_models():
        for field in model._meta.concrete_fields:
            held = field.target_field if field.is_relation else getattr(field, "base_field", field)
            if isinstance(held, NameField | PseudonymField):
                yield model._meta.db_table, field.column


def test_every_column_that_could_hold_content_is_declared(db):
    with connection.cursor() as cursor:
        cursor.execute(COLUMNS)
        columns = set(cursor.fetchall())
    listed = {(table, name) for group in (GOVERNED, CONTENT_FREE) for table, names in group.items() for name in names}
    assert columns - listed - set(declared_by_type()) == set()


def test_content_sent_through_the_api_lands_only_in_records(world):
    mark = "canary7"
    outcomes = [{"key": "refund", "description": mark}]
    case = world.open(
        objective=mark, reference=mark, conversation=mark, target=mark, subjects=[mark], outcomes=outcomes
    )
    world.source.post("/sources", uri=mark, version=mark)
    case.checkpoint(summary=mark, sources=[{"uri": mark, "version": mark}], findings=[{"key": mark, "text": mark}])
    attempt = case.sent(subject=mark, arguments={mark: mark})
    body = {"result": "accepted", "receipt": mark, "error": mark, "correlation_id": mark}
    world.agent.post(f"/attempts/{attempt['id']}/report", 200, mark, **body)
    world.verify(attempt, True, evidence=mark, observed={"subject": mark})
    case.amend(reason=mark)
    world.reviewer.post(f"/questions/{case.leased('questions', text=mark, choices=[mark])['id']}/answer", text=mark)
    world.manager.post(f"{case.path}/comments", text=f"@reviewer {mark}")
    world.agent.post(f"{case.path}/close", disposition=mark)

    def dump():
        call_command("dump_text", stdout=(out := StringIO()))
        return out.getvalue()

    assert mark in dump()
    apps.get_model("retention.Record").objects.update(body=None, key=None, search=None, destroyed_at=world.later())
    assert mark not in dump()
    call_command("verify", stdout=StringIO())
    assert case.read()["outcomes"][0]["attempt"]["status"] == "succeeded"
