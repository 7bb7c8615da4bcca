"""Turning agents' transcripts into cases.

The steps that know no Django: `reading` (bytes to JSON values), `finding` (values to
conversations), `stitching` (log entries to whole runs), `messages` (any provider's shape to
events), `calls` (what became of each call) and `digest` (the little that is kept).
"""
