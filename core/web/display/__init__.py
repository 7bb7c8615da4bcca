"""How values read on a page. The `ui` template tags are thin wrappers over these."""
