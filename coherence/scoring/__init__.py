"""Joins data, tasks, models and metrics into a `Run`. `pipeline.py` goes through the steps in order."""
