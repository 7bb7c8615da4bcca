"""`casekeep-sandbox`: a throw-away Casekeep in one process, for the tests of somebody's agent."""
