"""Reading a retention schedule from a spreadsheet, and writing one. No Django."""
