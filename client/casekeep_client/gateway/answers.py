"""What the model is told of a write. Each answer says whether it was sent, and whether to call again."""

from typing import Any

from casekeep_client.errors import (
    ApprovalPending,
    Blocked,
    CasekeepError,
    ChangesRequested,
    Failed,
    OutcomeUnknown,
    Refused,
    Unavailable,
)
from casekeep_client.gateway.exchange import content_of
from casekeep_client.gateway.upstream import part
from casekeep_client.shapes import Effect, Result
from casekeep_client.transport import Json

IN_DOUBT = {"effect_unknown", "effect_disputed", "effect_in_flight"}
_DO_NOT_REPEAT = "Do not repeat it, with these arguments or others. Tell the user that it must be checked in Casekeep."


def done(result: Result[Any], asked: Effect, *, replayed: bool, has_output_schema: bool) -> Json:
    """The tool's own result, with a note if it is a saved one or a reviewer changed the call."""
    notes = ["This is a replay: the same call was already made, so it was not sent again."] if replayed else []
    if result.effect.amount != asked.amount:
        notes.append(f"A reviewer approved {result.effect.amount} {result.effect.currency}, and that was sent.")
    if "arguments" in asked.differences(result.effect):
        notes.append(f"A reviewer edited the arguments, and these were sent: {result.effect.arguments}")
    answer = result.receipt if result.value is None else result.value
    if result.value is None and not _is_tool_result(answer):
        notes.append("It was done, and its result is not available. Do not repeat it.")
        # A host would refuse a success that lacks what the tool's schema promises.
        answer = {"isError": has_output_schema}
    return _with_note(answer, " ".join(notes), "replayed" if replayed else "sent") if notes else dict(answer)


def in_doubt(said: Json | str) -> Json:
    """For a call that was sent and ended badly. `said` is the tool's result, or the protocol's error."""
    answer = {"content": [{"type": "text", "text": said}]} if isinstance(said, str) else said
    note = f"The outcome is unknown: this call may or may not have taken effect. {_DO_NOT_REPEAT}"
    return _with_note(answer | {"isError": True}, note, "unknown")


def not_sent(reason: str, status: str = "invalid", **about: str) -> Json:
    return _with_note({"isError": True}, f"This call was not sent. {reason}", status, **about)


def for_error(error: CasekeepError) -> Json:
    """For a call that the guard did not send."""
    if isinstance(error, ApprovalPending):
        why = "It repeats an earlier call, so it" if error.proposal.raw["repeats"] else "It"
        reason = (
            f"{why} is waiting for a person's approval in Casekeep. Tell the user. Once it is approved, call again "
            "with exactly the same arguments: other arguments need another approval."
        )
        return not_sent(reason, "waiting", case=error.proposal.case, proposal=error.proposal.id)
    if isinstance(error, OutcomeUnknown) or (isinstance(error, Blocked) and error.codes & IN_DOUBT):
        reason = "The outcome of an earlier call of this tool is unknown: it may or may not have taken effect."
        return not_sent(f"{reason} {_DO_NOT_REPEAT}", "unknown")
    if isinstance(error, Refused | ChangesRequested):
        said = f" The reviewer wrote: {error.reason!r}" if error.reason else ""
        if isinstance(error, ChangesRequested):
            return not_sent(
                f"A reviewer asked for changes. Call again with other arguments.{said}", "changes_requested"
            )
        return not_sent(f"A reviewer {error.proposal.status} it. Do not try it again.{said}", error.proposal.status)
    if isinstance(error, Unavailable):
        return not_sent("Casekeep cannot be reached, and no write goes without it. Call again later.", "unavailable")
    return not_sent(str(error), "failed" if isinstance(error, Failed) else error.code)


def _is_tool_result(receipt: Any) -> bool:
    return isinstance(receipt, dict) and "content" in receipt and not receipt.get("isError")


def _with_note(result: Json, note: str, status: str, **about: str) -> Json:
    content = [*content_of(result), {"type": "text", "text": f"Casekeep: {note}"}]
    return result | {"content": content, "_meta": part(result, "_meta") | {"casekeep": {"status": status, **about}}}
