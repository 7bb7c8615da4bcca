from core.models.actors import Actor, Token
from core.models.backups import BackupState
from core.models.cache import CacheEntry
from core.models.forms import UsedFormToken
from core.models.idempotency import IdempotencyKey
from core.models.jobs import Heartbeat, StepFailure
from core.models.journal import Event, Stream
from core.models.keys import SiteKey
from core.models.ledger import LedgerCursor, LedgerEntry
from core.models.outbox import Message, Webhook
