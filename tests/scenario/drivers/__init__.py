"""One module for each way to put Casekeep before a tool. `tests.scenario.driver` says what a module must do."""
