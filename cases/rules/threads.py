"""What to call the case of a LangGraph thread, which nobody gave an objective."""

from typing import Any

MAX_DEPTH = 12


def default_objective(thread: str) -> str:
    return f"LangGraph thread “{thread}”"


def opening_words(value: Any, depth: int = 0) -> str | None:
    """The text of the first message from a person in a part of a graph's stored state."""
    match value:
        case {"type": "human", "content": content} | {"role": "user" | "human", "content": content}:
            blocks = content if isinstance(content, list) else [content]
            texts = (each.get("text") if isinstance(each, dict) else each for each in blocks)
            return " ".join(word for text in texts if isinstance(text, str) for word in text.split()) or None
        case dict() | list() if depth < MAX_DEPTH:
            parts = value.values() if isinstance(value, dict) else value
            return next(filter(None, (opening_words(part, depth + 1) for part in parts)), None)
    return None
