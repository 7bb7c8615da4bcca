"""Reading ledgers for a restore, and repeating their entries on the restored database."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from casekeep.operations.backup import tables
from casekeep.operations.embedded.errors import CannotRun
from cases.actions.decline_ledger import ProposalDeclined
from cases.actions.refusal_ledger import RefusalChanged
from core import ledger
from core.actions.access_ledger import AccessChanged, SignInEnded
from core.db import clock
from core.errors import Invalid
from core.ledger import Entries
from retention.actions import ledger_replay
from retention.actions.objection_ledger import ObjectionChanged
from retention.actions.version_ledger import RecordReplaced

CHANGES: dict[str, type[ledger.Change]] = {
    each.model_fields["type"].default: each
    for each in (AccessChanged, SignInEnded, RefusalChanged, ProposalDeclined, RecordReplaced, ObjectionChanged)
}


def read(files: Sequence[Path]) -> Entries:
    return {id: entry for file in files for id, entry in checked(partial(ledger.in_file, file), file).items()}


def read_own() -> Entries:
    return read([ledger.path()] if ledger.path().exists() else [])


def checked(parse: Callable[[], Entries], source: Path) -> Entries:
    try:
        entries = parse()
        for entry in entries.values():
            change = CHANGES.get(str(entry.get("type")))
            change.model_validate(entry) if change else ledger_replay.checked(entry)
    except (Invalid, ValidationError) as error:
        why = error.detail if isinstance(error, Invalid) else "An entry is damaged. Check the file."
        raise CannotRun(f"{source} cannot be replayed ({why}) Nothing was changed.") from None
    return entries


def replay(entries: Entries, *, applied: Entries, backup_at: datetime) -> list[str]:
    """Repeat the entries. `applied` are those that the database has. Return a note for each not fully repeated."""
    erasures = [entry for entry in entries.values() if entry["type"] not in CHANGES]
    tables.raise_sequence("retention_subject_id_seq", ledger_replay.highest_subject(erasures))
    lost = (entry for id, entry in entries.items() if id not in applied and entry["type"] in CHANGES)
    changes = sorted((CHANGES[entry["type"]].model_validate(entry) for entry in lost), key=lambda change: change.at)
    latest, now = {(change.type, change.about): change for change in changes}, clock.now()
    notes = [note for change in latest.values() if (note := change.replay(now))]
    # Last, so that they reach the records that the changes wrote.
    ledger_replay.replay(erasures, backup_at=backup_at)
    for change in latest.values():
        # It was given to the row that has just been erased, and belongs to the one that they came back with.
        if isinstance(change, ObjectionChanged) and change.follows_an_erasure():
            change.replay(now)
    return notes
