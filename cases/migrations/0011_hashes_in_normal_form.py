"""Make the stored hashes of effects again, from their names in normal form, wherever their content survives."""

from itertools import islice, pairwise
from typing import Any

from django.db import migrations

from cases.rules.effects import Effect
from core import keyring, keys
from core.rules import jsontext
from core.rules.names import normalise

BATCH = 100
# What the unique index on slots covers.
EXCLUSIVE = {"status__in": ["in_flight", "acknowledged", "unknown"], "manual": False, "shares_slot": False}


def rehash(apps: Any, schema_editor: Any) -> None:
    Attempt, Refusal, Revision = (apps.get_model("cases", name) for name in ("Attempt", "Refusal", "Revision"))
    surviving = Revision.objects.filter(record__body__isnull=False)
    if not surviving.exists():
        return
    secrets = keyring.secrets_while_migrating()
    revisions = surviving.select_related("record", "proposal__case").defer("record__search").iterator(BATCH)
    while batch := {revision.pk: revision for revision in islice(revisions, BATCH)}:
        for revision in batch.values():
            revision.refusal_key = keys.pseudonym_under(secrets[0], "refusal", *effect_of(revision).refusal)
        Revision.objects.bulk_update(batch.values(), ["refusal_key"])
        for refusal in Refusal.objects.filter(revision__in=batch).exclude(key=""):
            rehash_refusal(refusal, effect_of(batch[refusal.revision_id]), secrets)
        cases = {revision.proposal.case_id for revision in batch.values()}
        for attempt in Attempt.objects.filter(case__in=cases, revision__in=batch).exclude(slot=""):
            rehash_attempt(attempt, batch[attempt.revision_id], secrets)


def rehash_refusal(refusal: Any, effect: Effect, secrets: list[str]) -> None:
    if secret := secret_behind(refusal.key, secrets, "refusal", normalise(effect.action), normalise(effect.subject)):
        save_changes(refusal, key=keys.pseudonym_under(secret, "refusal", *effect.refusal))


def rehash_attempt(attempt: Any, revision: Any, secrets: list[str]) -> None:
    effect = effect_of(revision)
    earlier_slot = effect.destination, effect.environment, normalise(effect.action), normalise(effect.subject)
    if not (secret := secret_behind(attempt.slot, secrets, "slot", *earlier_slot)):
        return
    slot = keys.pseudonym_under(secret, "slot", *effect.slot)
    save_changes(
        attempt,
        slot=slot,
        shares_slot=slot != attempt.slot and type(attempt).objects.filter(slot=slot, **EXCLUSIVE).exists(),
        identity=keys.pseudonym_under(secret, "effect", *effect.identity),
        lowered_from=[keys.pseudonym_under(secret, "effect", *effect_of(each).identity) for each in lowered(revision)],
    )


def secret_behind(stored: str, secrets: list[str], purpose: str, *parts: str) -> str | None:
    """The key that made a hash. Making it again under that key changes nothing unless a name was spelled oddly."""
    return next((secret for secret in secrets if keys.pseudonym_under(secret, purpose, *parts) == stored), None)


def lowered(revision: Any) -> list[Any]:
    if revision.number == 1:
        return []
    revisions = revision.proposal.revisions.filter(number__lte=revision.number).order_by("number")
    return [each for each, after in pairwise(revisions) if after.lowered_by_id and each.record.body is not None]


def effect_of(revision: Any) -> Effect:
    fields = jsontext.loads(bytes(revision.record.body))
    return Effect(
        destination=revision.destination_id,
        environment=revision.proposal.case.environment,
        action=revision.action,
        subject=fields.get("subject", ""),
        amount=revision.amount,
        currency=revision.currency,
        arguments=fields.get("arguments", {}),
    )


def save_changes(row: Any, **values: Any) -> None:
    if changes := {name: value for name, value in values.items() if getattr(row, name) != value}:
        type(row).objects.filter(pk=row.pk).update(**changes)


class Migration(migrations.Migration):
    dependencies = [("cases", "0010_refusal_keys_and_ceilings"), ("core", "0006_site_keys")]

    operations = [migrations.RunPython(rehash)]
