"""Pairs each tool call with its result."""

from collections import defaultdict
from dataclasses import dataclass

from casekeep.integrations.transcripts.events import Event, ToolCall, ToolResult


@dataclass(eq=False)
class Call:
    called: ToolCall
    turn: int
    answer: ToolResult | None = None


def pair(turns: list[list[Event]]) -> tuple[list[Call], int]:
    """The agent's calls in order, and the number of results that answer no call."""
    calls: list[Call] = []
    waiting: defaultdict[str, list[Call]] = defaultdict(list)
    latest: list[Call] = []
    by_id: dict[str, Call] = {}
    unmatched = 0
    for number, turn in enumerate(turns):
        for event in turn:
            if isinstance(event, ToolCall):
                call = Call(event, number)
                if latest and latest[0].turn != number:
                    latest = []
                for group in (calls, latest, waiting[event.id]):
                    group.append(call)
                if event.id:
                    by_id[event.id] = call
            elif isinstance(event, ToolResult):
                if answered := _answered_call(event, waiting[event.id], latest):
                    answered.answer = event
                    waiting[answered.called.id].remove(answered)
                elif event.replaces and event.id in by_id:
                    by_id[event.id].answer = event
                else:
                    unmatched += 1
    return [call for call in calls if call.called.by_agent], unmatched


def _answered_call(answer: ToolResult, same_id: list[Call], latest: list[Call]) -> Call | None:
    if answer.id and same_id:
        # Models reuse IDs, so a result belongs to the latest turn that used its ID.
        candidates = [call for call in same_id if call.turn == same_id[-1].turn]
    else:
        candidates = [
            call
            for call in latest
            if call.answer is None and not (answer.id and call.called.id) and answer.name in ("", call.called.name)
        ]
    named = [call for call in candidates if call.called.name == answer.name]
    return next(iter(named or candidates), None)
