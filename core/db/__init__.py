"""The database: its clock, transactions, locks and prepared statements."""
