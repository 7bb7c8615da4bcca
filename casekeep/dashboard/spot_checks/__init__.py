"""Reviewing a sample of automatic effects. Dispatch draws it, in `cases.actions.spot_checks`."""
