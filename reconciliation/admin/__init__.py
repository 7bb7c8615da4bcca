from reconciliation.admin import destinations
