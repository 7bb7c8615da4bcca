"""LangGraph's long-term memory. Each item is a record in a folder of its own, so it outlives any thread."""
