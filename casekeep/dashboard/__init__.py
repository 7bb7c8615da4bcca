"""What people see across the apps."""
