"""One request with two outcomes. The note is saved, and the reminder still waits: neither hides the other."""

from datetime import timedelta

from casekeep.demo.cast import ASSISTANT
from casekeep.demo.stage import Stage
from cases.rules.vocabulary import Result

STARTED_AGO = timedelta(minutes=40)


def run(scenario: Stage) -> None:
    work = scenario.open_case(
        ASSISTANT,
        workflow="assistant",
        reference="request-311",
        conversation="Planning the spring range",
        objective="Save a note of today's call with the lamp supplier, and remind me in two days to sign their quote.",
        deadline=scenario.later(days=2),
        outcomes=[
            {"key": "note", "description": "Save the note of the call."},
            {"key": "reminder", "description": "Set a reminder to sign the quote."},
        ],
    )
    text = "The supplier holds last year's prices until the end of the month. Lead time is now six weeks."
    note = work.propose(
        "note", action="save_note", subject="Supplier call", destination="notes", arguments={"text": text}
    )
    saved = work.send(note, Result.ACCEPTED, receipt={"note": "N-5512"})
    work.read_back(saved, "Read note N-5512 back.", subject="Supplier call", text=text)
    work.propose(
        "reminder",
        action="create_reminder",
        subject="Sign the lamp supplier's quote",
        destination="calendar",
        arguments={"at": scenario.later(days=2), "calendar": "Buying team", "notify": "15 minutes before"},
    )
    work.checkpoint(
        "awaiting_approval",
        "The note is saved and was read back. The reminder goes in a shared calendar, so it needs an approval.",
        open_questions=["Should the whole buying team be notified, or only the person who asked?"],
    )
    work.pause()
