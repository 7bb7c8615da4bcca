from retention.admin import records

__all__ = ["records"]
