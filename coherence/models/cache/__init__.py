"""The cache of predictions that stands before every checkpoint and server."""
