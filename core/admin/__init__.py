from core.admin import actors, journal, tokens

__all__ = ["actors", "journal", "tokens"]
