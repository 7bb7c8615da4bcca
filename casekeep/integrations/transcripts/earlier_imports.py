"""Finding how much of a run has been imported before."""

from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from casekeep.integrations.transcripts.digest import Digest
from casekeep.integrations.transcripts.identity import Labels
from cases.models import Checkpoint
from cases.queries.cases import CONVERSATION, REFERENCE
from cases.queries.sources import fields_of
from cases.rules.vocabulary import Origin
from core import keys
from retention.models import Lookup
from retention.queries.lookups import looked_up

MARK = "transcript"
# How many of a conversation's latest cases are asked for the labels that they were imported under.
LATEST_CASES = 5


@dataclass(frozen=True)
class ImportedPart:
    """The cases that hold a run's first `steps` steps."""

    steps: int
    cases: frozenset[UUID]


class EarlierImports:
    """The runs already imported into one workflow. In a preview, also those earlier in the same file."""

    def __init__(self, workflow: str) -> None:
        self.workflow = workflow
        self._previewed: set[str] = set()
        self._previewed_labels: dict[str, list[Labels]] = defaultdict(list)

    def of(self, digest: Digest) -> ImportedPart:
        identity = digest.identity
        marks = identity.marks()
        if not identity.is_named:
            # Two runs with no name may only begin alike, so one must hold the whole of the other.
            marks = {mark: step for mark, step in marks.items() if step == identity.steps}
        references = {**identity.earlier_references(self._labels(digest)), identity.reference: identity.steps}
        wanted = {REFERENCE: references, MARK: marks}
        steps = {
            key: step
            for purpose, names in wanted.items()
            for name, step in names.items()
            for key in keys.pseudonyms(purpose, name)
        }
        stored = Lookup.objects.filter(key__any=list(steps), folder__scope=self.workflow)
        found = list(stored.values_list("key", "folder"))
        previewed = (step for names in wanted.values() for name, step in names.items() if name in self._previewed)
        known = max([0, *previewed, *(steps[key] for key, _ in found)])
        return ImportedPart(known, frozenset(case for _, case in found))

    def add_previewed(self, digest: Digest) -> None:
        self._previewed |= {digest.reference, *digest.identity.marks()}
        self._previewed_labels[digest.conversation].append(digest.identity.labels)

    def _labels(self, digest: Digest) -> list[Labels]:
        if not digest.conversation:
            return []
        cases = looked_up(CONVERSATION, digest.conversation).filter(folder__scope=self.workflow).values("folder")
        checkpoints = Checkpoint.objects.filter(case__in=cases, case__origin=Origin.TRANSCRIPT).select_related("record")
        kept = (fields_of(each.record).get("data") for each in checkpoints.order_by("-at")[:LATEST_CASES])
        labels = [data["run"] for data in kept if isinstance(data, dict) and isinstance(data.get("run"), dict)]
        return [*labels, *self._previewed_labels[digest.conversation][-LATEST_CASES:]]
