"""One reader for each format of whole logs or traces. `readers.py` lists them, and says what a reader does."""
