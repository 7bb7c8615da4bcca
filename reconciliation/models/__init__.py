from reconciliation.models.callbacks import Callback, Receiver
from reconciliation.models.connections import Connection, Errand

__all__ = ["Callback", "Connection", "Errand", "Receiver"]
