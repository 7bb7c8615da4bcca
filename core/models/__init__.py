from core.models.actors import Actor, Token
from core.models.cache import CacheEntry
from core.models.idempotency import IdempotencyKey
from core.models.jobs import Heartbeat
from core.models.journal import Event, Stream
from core.models.keys import SiteKey
from core.models.outbox import Message, Webhook

__all__ = [
    "Actor",
    "CacheEntry",
    "Event",
    "Heartbeat",
    "IdempotencyKey",
    "Message",
    "SiteKey",
    "Stream",
    "Token",
    "Webhook",
]
