"""Shortcuts in a dataset, and whether a model takes them."""
