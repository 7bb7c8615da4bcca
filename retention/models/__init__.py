from retention.models.blackouts import Blackout
from retention.models.classes import RetentionClass
from retention.models.copies import Copy, Holder, Notice
from retention.models.desk import CompletionWebhook, ReplyTemplate
from retention.models.disposal import Destruction, PendingDisposal, PendingHashCleanup, PendingPropagation
from retention.models.folders import Folder, Scope, Subject
from retention.models.integrity import JournalCheck
from retention.models.mentions import Mention, PendingScan
from retention.models.privacy import Hold, PrivacyRequest, RetentionEvent
from retention.models.processing import Controller, Purpose
from retention.models.reads import Read
from retention.models.records import Edge, Lookup, Pin, Record
from retention.models.tallies import TallyChange, TallyTotal
