"""What waits at this moment, and who is working."""
