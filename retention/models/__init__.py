from retention.models.classes import RetentionClass
from retention.models.folders import Folder, Scope, Subject
from retention.models.records import Edge, Lookup, Pin, Record

__all__ = ["Edge", "Folder", "Lookup", "Pin", "Record", "RetentionClass", "Scope", "Subject"]
