"""Writing the stored workflows and destinations as a policy file."""

from collections.abc import Sequence
from typing import Any

from casekeep.integrations.policyfile import snapshots
from casekeep.integrations.policyfile.writing import write
from cases.models import Destination, Workflow
from cases.queries.spellings import stored_spellings
from core.errors import NotFound


def export_policy(names: Sequence[str] = ()) -> str:
    """Every workflow and destination, or only the workflows that are named."""
    if missing := [name for name in names if not stored_spellings(Workflow, name)]:
        raise NotFound(f"There is no workflow {missing[0]!r}. Name none to export them all.")
    workflows = (
        Workflow.objects.filter(name__in=stored_spellings(Workflow, *names)) if names else Workflow.objects.all()
    )
    file: dict[str, Any] = {
        "workflows": {each.name: snapshots.of_policy(each.policy).brief for each in sorted(workflows, key=str)}
    }
    notes = []
    for destination in [] if names else sorted(Destination.objects.all(), key=str):
        settings = snapshots.of_destination(destination).brief
        for part in [part for part, value in settings.items() if value == snapshots.UNREADABLE]:
            notes.append(f"# Left out, because it cannot be read: destinations.{destination.name}.{part}\n")
            del settings[part]
        file.setdefault("destinations", {})[destination.name] = settings
    return "".join(notes) + write(file)
