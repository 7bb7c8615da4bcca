from retention.models.classes import RetentionClass
from retention.models.disposal import Destruction, Ripple, Sentence, Sweep
from retention.models.folders import Folder, Scope, Subject
from retention.models.privacy import Hold, PrivacyRequest, RetentionEvent
from retention.models.records import Edge, Lookup, Pin, Record

__all__ = [
    "Destruction",
    "Edge",
    "Folder",
    "Hold",
    "Lookup",
    "Pin",
    "PrivacyRequest",
    "Record",
    "RetentionClass",
    "RetentionEvent",
    "Ripple",
    "Scope",
    "Sentence",
    "Subject",
    "Sweep",
]
