"""The managers' figures. They come from content-free rows and the journal, so erasure leaves them alone."""
