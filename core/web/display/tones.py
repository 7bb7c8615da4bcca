"""The colour that goes with each status word, so that a word looks the same on every page."""

WORDS_BY_TONE = {
    "good": "success succeeded accepted done approved active current continue verified fresh enabled",
    "info": """info open in_flight acknowledged running wait dispatch await_result verify
        propose retry_read offered""",
    "warn": """warning pending await_approval escalate refresh narrow stale expired partial
        corrected superseded blocked changes_requested restricted held late frozen declined challenged contested
        changed unconfirmed not_undone undecided observed observe_mode""",
    "bad": "error unknown disputed failed refused refuse reconcile overdue conflict",
}
TONES = {word: tone for tone, words in WORDS_BY_TONE.items() for word in words.split()}

ICONS = {
    "neutral": "information-circle",
    "info": "information-circle",
    "good": "check-circle",
    "warn": "exclamation-triangle",
    "bad": "exclamation-circle",
}


def tone_of(status: str) -> str:
    return TONES.get(status, "neutral")
