"""The cache of predictions in front of every checkpoint and server."""
