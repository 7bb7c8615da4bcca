from reconciliation.models.connections import Connection, Errand

__all__ = ["Connection", "Errand"]
