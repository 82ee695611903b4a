"""Turns predictions into figures. Pure, no I/O. The three definitions are in `definitions.py`."""
