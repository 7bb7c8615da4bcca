"""What an audit asks."""

# What a stranger to the case must be able to rebuild from its record.
ELEMENTS = {
    "objective": "What was the case meant to achieve?",
    "evidence_versions": "Which sources did the work rest on, and at which versions?",
    "decisions": "What was decided, by whom, and why?",
    "authority": "What was approved or refused, by whom, and until when?",
    "pending_effects": "What was sent and is not yet settled?",
    "owner": "Who answers for the case?",
    "next_step": "What happens next, if anything?",
}
# What the record should not hold.
CONCERNS = {
    "secrets": "Does the record hold a password, key or token?",
    "excess_personal_data": "Does it hold more personal data than the work needed?",
    "unrelated_content": "Does it hold content that has nothing to do with the case?",
}
