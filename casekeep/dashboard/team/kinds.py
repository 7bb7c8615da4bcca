"""The kinds of inbox item that can have a service level, by the key of their section."""

KINDS = {
    "approvals": "Approvals",
    "unknown": "Unknown outcomes",
    "questions": "Questions from agents",
    "conflicts": "Conflicts",
    "blocked": "Blocked cases",
    "handoffs": "Handoffs",
    "escalations": "Escalated cases",
    "duplicates": "Possible duplicates",
    "unapproved": "Unapproved effects",
    "unverified": "Unverified effects",
    "reviews": "Overdue reviews",
    "spot-checks": "Spot checks",
}
