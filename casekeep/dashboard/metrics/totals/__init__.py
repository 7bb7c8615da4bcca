"""Totals that are kept up to date, so that a period costs as much as its days, however many cases they hold.

A trigger notes each case that gains an event or a record. `keeping` counts that case again, by quarter of an hour, and
adds up the hours and days in which it changed. `reading` covers a period with as few of these as it can.
`waiting` keeps what each case has in the inbox.
"""
