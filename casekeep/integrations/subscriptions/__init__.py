"""Posting the event feed to webhooks, so that an agent can sleep until it is called."""
