"""The portable case file: one case, out of one installation and into another."""
