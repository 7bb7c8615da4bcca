"""Trying a policy before it is saved or enforced: on history, on one effect, and by observing."""
