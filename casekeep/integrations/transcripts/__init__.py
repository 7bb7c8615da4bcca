"""Turning agents' transcripts into cases.

The steps that know no Django: `reading` (bytes to JSON values), `logs` and `conversations` (what
those values hold), `messages` (a message to events), `runs` (whole runs), `calls` and `results`
(what became of each call), `identity` (how a run is known again) and `digest` (what is stored).
`formats` has a reader for each format of messages, and `logs` one for each format of logs.
"""
