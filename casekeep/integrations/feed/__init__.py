"""Following the journals of many cases at once."""
