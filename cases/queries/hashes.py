"""The keyed hashes by which an effect is compared with those of other cases."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from cases.models import Case, Revision
from cases.queries.sources import fields_of
from cases.rules.effects import Effect
from core import keys
from core.rules.jsontext import canonical
from core.rules.names import normalise

SLOT, IDENTITY, REFUSAL = "slot", "effect", "refusal"


@dataclass(frozen=True)
class Hashes:
    """In each list, the first hash is the one to store, and all are looked for.

    The others are under retired keys, or of the names as they were compared before they had a normal form. A hash
    whose content was erased could not be made again, so it still has that earlier form.
    """

    effect: Effect
    # The name of its destination's row, if that is known.
    stored_destination: str | None = None

    @property
    def slots(self) -> list[str]:
        return _hashed(SLOT, self.effect.slot, *self._earlier_slots)

    @property
    def identities(self) -> list[str]:
        effect = self.effect
        rest = canonical(effect.amount), effect.currency, canonical(effect.arguments)
        return _hashed(IDENTITY, effect.identity, *((*slot, *rest) for slot in self._earlier_slots))

    @property
    def refusals(self) -> list[str]:
        return _hashed(REFUSAL, self.effect.refusal, self._earlier_refusal)

    @property
    def locks(self) -> list[str]:
        """The names that a dispatch locks, so that it races neither an attempt in its slot nor a refusal elsewhere."""
        return [*self.slots, *self.refusals]

    @property
    def _earlier_refusal(self) -> tuple[str, ...]:
        return normalise(self.effect.action), normalise(self.effect.subject)

    @property
    def _earlier_slots(self) -> list[tuple[str, ...]]:
        names = self.effect.destination, self.stored_destination
        return [(name, self.effect.environment, *self._earlier_refusal) for name in names if name]


def effect_of(case: Case, revision: Revision) -> Effect:
    """The effect that a revision proposes, in the spelling that was proposed."""
    fields = fields_of(revision.record)
    return Effect(
        destination=fields.get("destination", revision.destination_id),
        environment=case.environment,
        action=revision.action,
        subject=fields.get("subject", ""),
        amount=revision.amount,
        currency=revision.currency,
        arguments=fields.get("arguments", {}),
    )


def hashes_of(case: Case, revision: Revision) -> Hashes:
    return Hashes(effect_of(case, revision), revision.destination_id)


def tool_server_of(revision: Revision) -> str | None:
    """The server that a gateway would send it to. None if it is no gateway's call."""
    return fields_of(revision.record).get("tool_server")


def attempt_hashes(case: Case, revision: Revision) -> dict[str, Any]:
    """The fields by which a write of this revision holds its slot and blocks its repeats."""
    hashes = hashes_of(case, revision)
    lowered_from = [hashes_of(case, request).identities[0] for request in lowered_requests(revision)]
    return {
        "slot": hashes.slots[0],
        "identity": hashes.identities[0],
        "lowered_from": lowered_from,
        # Where only Casekeep can send, no agent's word may loosen the slot.
        "tool_call": tool_server_of(revision) is not None and not revision.destination.brokered,
    }


def identities_of(case: Case, revision: Revision) -> set[str]:
    """The identities that a write of this revision would repeat."""
    return {each for asked in (revision, *lowered_requests(revision)) for each in hashes_of(case, asked).identities}


def lowered_requests(revision: Revision) -> list[Revision]:
    """The earlier revisions of its proposal that a reviewer lowered or edited, or sent back to be lowered."""
    if revision.number == 1:
        return []
    revisions = Revision.objects.filter(proposal=revision.proposal_id, number__lte=revision.number).order_by("number")
    lowered = (each for each, after in pairwise(revisions) if after.by_reviewer or each.ceiling is not None)
    return [each for each in lowered if not each.record.destroyed_at]


def _hashed(purpose: str, *forms: tuple[str, ...]) -> list[str]:
    return [each for form in dict.fromkeys(forms) for each in keys.pseudonyms(purpose, *form)]
