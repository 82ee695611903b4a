"""Requests in, predictions out, behind the protocols in `base.py`."""
