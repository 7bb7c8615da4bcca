"""The package that answers an access or portability request: a page for its recipient to read, and a data file."""
