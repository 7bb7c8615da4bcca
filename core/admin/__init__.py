from core.admin import actors, journal, tokens
