"""Alerts on thresholds and the weekly report. They hold figures and links, and never content."""
