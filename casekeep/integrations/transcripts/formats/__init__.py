"""One reader for each format of messages. `messages.py` lists them.

A reader has `read_part`, for the parts of a message's content, or `rewrite`, which gives the same message in a shape
that the others read. Either gives `None` for what is not in its format.
"""
