"""Casekeep for LangGraph. It needs the `langgraph` extra."""

from casekeep_client.langgraph.saver import CasekeepSaver

__all__ = ["CasekeepSaver"]
