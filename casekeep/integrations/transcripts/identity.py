"""How a run is recognised when it is imported again, whole or in part.

A step is one thing said, called or answered. A run that has grown begins with all the steps that it had before.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from casekeep.integrations.transcripts.conversations import CONVERSATION_KEYS
from casekeep.integrations.transcripts.values import canonical, identifier, snake_case

Labels = Mapping[str, str]

_ID_KEYS = frozenset({"id", "uuid"})
# These tell apart runs that share a name, such as the trials of one task.
_VARIANT_KEYS = frozenset({"name", "run", "run_key", "trial", "attempt", "seed", "sample", "epoch"})
# These can change from one export to the next.
_UNSTABLE_KEYS = frozenset({"index", "timestamp", "created", "created_at", "start_time", "started_at"})


def labels_of(fields: dict[str, Any]) -> dict[str, str]:
    """The fields that name a run. Scores and costs are left out: a later export may add them."""
    named = {snake_case(key): identifier(value) for key, value in fields.items()}
    return {
        key: text
        for key, text in sorted(named.items())
        if text and key != "response_id" and (key in _ID_KEYS | _VARIANT_KEYS | _UNSTABLE_KEYS or key.endswith("_id"))
    }


@dataclass(frozen=True)
class Identity:
    labels: Labels
    # For each step, a hash of the run up to and including it.
    hashes: Sequence[str]
    first_write: int | None
    # Other references under which it may have been imported, each with the steps that it would cover.
    other_references: Mapping[str, int] = field(default_factory=dict)

    @property
    def steps(self) -> int:
        return len(self.hashes)

    @property
    def reference(self) -> str:
        return reference_of(self.labels, self.hashes[-1])

    @property
    def is_named(self) -> bool:
        return not self.labels.keys().isdisjoint({*CONVERSATION_KEYS, *_ID_KEYS})

    @property
    def name(self) -> str:
        """What stays the same while the run grows."""
        return canonical(_stable_labels(self.labels))

    def earlier_references(self, other_labels: Sequence[Labels]) -> dict[str, int]:
        """The reference that it would have had at each step, under its labels or those of another export of it."""
        alike = [labels for labels in other_labels if _stable_labels(labels) == _stable_labels(self.labels)]
        steps = range(1, self.steps + 1) if self.is_named else self._steps_with_writes()
        own = {reference_of(labels, self.hashes[step - 1]): step for labels in (self.labels, *alike) for step in steps}
        return {**self.other_references, **own}

    def marks(self) -> dict[str, int]:
        """A lookup key for each prefix of the run that includes a write, with that prefix's last step."""
        name = self.name
        return {f"{self.hashes[step - 1]} {name}": step for step in self._steps_with_writes()}

    def _steps_with_writes(self) -> range:
        return range(self.first_write, self.steps + 1) if self.first_write else range(0)


def _stable_labels(labels: Labels) -> dict[str, str]:
    if not labels.keys().isdisjoint(CONVERSATION_KEYS):
        return {key: text for key, text in labels.items() if key in CONVERSATION_KEYS or key in _VARIANT_KEYS}
    return {
        key: text for key, text in labels.items() if key not in _UNSTABLE_KEYS or labels.keys().isdisjoint(_ID_KEYS)
    }


def reference_of(labels: Labels, last_hash: str) -> str:
    """Stored references were made this way, so it must not change."""
    return f"transcript-{hashlib.sha256(canonical([labels, last_hash]).encode()).hexdigest()[:20]}"
