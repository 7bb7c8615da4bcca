from reconciliation.admin import destinations

__all__ = ["destinations"]
