"""The services that Casekeep runs by itself when it is given no outside ones."""
