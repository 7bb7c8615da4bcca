"""What the model is told about a guarded call."""

from typing import Any

from casekeep_client.adapters.conversation import NOT_DONE, NOT_FINISHED, mark_of
from casekeep_client.adapters.guarded_call import GuardedCall
from casekeep_client.adapters.waiting import MustWait
from casekeep_client.errors import DifferentEffect, OutcomeUnknown
from casekeep_client.shapes import Effect, Result
from casekeep_client.values import same

_ONLY_IF_MEANT = "Ask again only if a second one is meant."


def content_of(result: Result[Any]) -> Any:
    return result.receipt if result.value is None else result.value


def done(call: GuardedCall, result: Result[Any], content: Any) -> Any:
    """The tool's own `content`, with a note if that alone would mislead."""
    effect, asked = result.effect, call.call.asked
    edits = {name: value for name, value in effect.arguments.items() if not same(value, asked.arguments.get(name))}
    may_be_anothers = call.outcome != call.key or bool(call.conversation and call.conversation.keys_repeat)
    is_replay = may_be_anothers and call.was_sent_before

    note = f"Done: {_describe(effect)}."
    if is_replay:
        note = f"Done earlier, and not sent again: {_describe(effect)}. {_ONLY_IF_MEANT}"
    if effect.amount != asked.amount or edits:
        change = "lowered the amount" if effect.amount != asked.amount else "edited the arguments"
        answer = {"note": _marked(call, f"A reviewer {change}. {note}"), "result": content}
        return answer | {"edited_arguments": edits} if edits else answer
    if content is None:
        return _marked(call, note)
    return {"note": _marked(call, note), "result": content} if is_replay or call.outcome != call.key else content


def not_done(error: Exception, call: GuardedCall | None = None) -> str:
    text = f"{NOT_DONE} {error}"
    if isinstance(error, DifferentEffect) and call and call.may_be_lost:
        text = f"{NOT_DONE} An earlier request already did a {_describe(error.effect)}. {_ONLY_IF_MEANT}"
    elif isinstance(error, DifferentEffect):
        text = f"Not done again. This call already stands for {_describe(error.effect)}, and cannot be changed."
    elif isinstance(error, OutcomeUnknown):
        text = "This may have happened, and a person has given up on finding out. Do not ask for it again."
    return _marked(call, text) if call else text


def not_finished(wait: MustWait) -> str:
    """For a call that must wait at a point where its framework cannot pause."""
    return f"{NOT_FINISHED} It waits for {wait.awaited}. Do not ask for it again, or do it another way. {wait}"


def _marked(call: GuardedCall, text: str) -> str:
    return f"{text} {mark_of(call.outcome)}" if call.may_be_lost else text


def _describe(effect: Effect) -> str:
    amount = "" if effect.amount is None else f" of {effect.amount:f} {effect.currency}"
    return f"{effect.action}{amount} for {effect.subject}"
