from retention.models.classes import RetentionClass
from retention.models.copies import Copy, Holder, Notice
from retention.models.disposal import Destruction, Ripple, Sentence, Sweep
from retention.models.folders import Folder, Scope, Subject
from retention.models.privacy import Hold, PrivacyRequest, RetentionEvent
from retention.models.reads import Read
from retention.models.records import Edge, Lookup, Pin, Record

__all__ = [
    "Copy",
    "Destruction",
    "Edge",
    "Folder",
    "Hold",
    "Holder",
    "Lookup",
    "Notice",
    "Pin",
    "PrivacyRequest",
    "Read",
    "Record",
    "RetentionClass",
    "RetentionEvent",
    "Ripple",
    "Scope",
    "Sentence",
    "Subject",
    "Sweep",
]
