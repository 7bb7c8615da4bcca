"""SWE-agent's trajectories. A file is one run, though each of its steps may repeat the history."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from casekeep.integrations.transcripts.conversations import Conversation
from casekeep.integrations.transcripts.formats.common import Message, first, objects
from casekeep.integrations.transcripts.pieces import Position, Problem
from casekeep.integrations.transcripts.values import identifier

# Where the model writes its action as text, anything but one of these is a shell command.
COMMANDS = frozenset(
    {"create", "edit", "insert", "submit", "str_replace_editor", "filemap", "set_cursors"}
    | {"open", "goto", "scroll_up", "scroll_down", "find_file", "search_dir", "search_file"}
)


class SweAgentReader:
    def __init__(self) -> None:
        # The steps of a large file come one by one, before the object that held them.
        self.steps: defaultdict[Position, list[Message]] = defaultdict(list)
        self.latest_history: dict[Position, Any] = {}
        self.found: list[Conversation] = []

    def take(self, value: Message, position: Position) -> bool:
        if position.path[-2:-1] == ("trajectory",) and _is_step(value):
            self._add_step(value, Position(position.line, position.path[:-2]))
            return True
        steps = list(objects(value.get("trajectory")))
        if not (position in self.steps or (steps and all(map(_is_step, steps)))):
            return False
        for step in steps:
            self._add_step(step, position)
        self.found.append(self._run(value, position))
        return True

    def _add_step(self, step: Message, run: Position) -> None:
        self.steps[run].append({key: step.get(key) for key in ("thought", "action", "observation")})
        if history := first(step, "messages", "query"):
            self.latest_history[run] = history

    def _run(self, holder: Message, position: Position) -> Conversation:
        steps = [step for step in self.steps.pop(position) if identifier(step["action"])]
        latest = self.latest_history.pop(position, None)
        history = [_demonstrated(each) for each in objects(holder.get("history") or holder.get("messages") or latest)]
        made = [each for each in history if each.get("tool_calls") and not each.get("is_demo")]
        if not made:
            own = [each for each in history if not each.get("is_demo")]
            start = next((i for i, each in enumerate(own) if each.get("role") == "assistant"), len(own))
            history, rest = (own[:start] if steps else history), steps
        else:
            # The history is saved before the last observation is added to it.
            if history[-1] is made[-1] and len(steps) >= len(made):
                history.append({"role": "tool", "content": steps[len(made) - 1]["observation"]})
            rest = [] if holder.get("history") else steps[len(made) :]
        fields = {key: value for key, value in holder.items() if key not in ("trajectory", "history", "messages")}
        return Conversation(position, history + [each for step in rest for each in _as_messages(step)], fields)

    def ready(self) -> Iterator[Conversation]:
        while self.found:
            yield self.found.pop(0)

    def finish(self) -> Iterator[Conversation | Problem]:
        yield from (self._run({}, position) for position in list(self.steps))


def _is_step(value: Message) -> bool:
    return isinstance(value.get("action"), str) and "observation" in value and "role" not in value


def _demonstrated(message: Message) -> Message:
    """The calls in a demonstration were shown to the agent, and not made by it."""
    if not (message.get("is_demo") and message.get("tool_calls")):
        return message
    return message | {"tool_calls": [call | {"requestor": "user"} for call in objects(message["tool_calls"])]}


def _as_messages(step: Message) -> list[Message]:
    action = identifier(step["action"])
    command = action.split(maxsplit=1)[0]
    call = {"name": command if command in COMMANDS else "bash", "arguments": {"command": action}}
    answer = [] if step["observation"] is None else [{"role": "tool", "content": step["observation"]}]
    return [{"role": "assistant", "content": step["thought"], "tool_calls": [call]}, *answer]
