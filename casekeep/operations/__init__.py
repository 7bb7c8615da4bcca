"""Running Casekeep: the embedded services, backups, key rotation and monitoring."""
