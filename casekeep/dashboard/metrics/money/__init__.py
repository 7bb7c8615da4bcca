"""What was sent, by currency. Amounts are those that were found, and two currencies are never added."""
