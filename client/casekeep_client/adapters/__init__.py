"""What the adapters for agent frameworks share. Nothing here imports a framework."""
