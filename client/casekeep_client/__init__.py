"""The client for Casekeep, the system of record for long-running work done by AI agents."""
