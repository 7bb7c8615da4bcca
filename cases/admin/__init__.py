from cases.admin import governed, records, workflows

__all__ = ["governed", "records", "workflows"]
