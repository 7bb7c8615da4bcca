"""Reading and checking the environment variables that `settings` uses."""
