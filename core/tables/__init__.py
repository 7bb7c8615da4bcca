"""Tables as people save them: reading CSV, TSV and XLSX, and writing files that are safe to open. No Django."""
