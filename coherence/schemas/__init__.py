"""Pydantic models of everything that is read or written: examples, predictions and runs."""
