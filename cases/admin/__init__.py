from cases.admin import governed, workflows

__all__ = ["governed", "workflows"]
