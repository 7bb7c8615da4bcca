"""Casekeep for LangGraph. It needs the `langgraph` extra."""

from casekeep_client.langgraph.effects import guarded_step
from casekeep_client.langgraph.saver import CasekeepSaver
from casekeep_client.langgraph.store import CasekeepStore
from casekeep_client.langgraph.tools import guarded_tool

__all__ = ["CasekeepSaver", "CasekeepStore", "guarded_step", "guarded_tool"]
