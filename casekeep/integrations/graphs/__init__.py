"""LangGraph threads: where `CasekeepSaver` keeps a graph's checkpoints. A thread is a case."""
