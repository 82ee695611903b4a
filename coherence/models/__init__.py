"""Texts in, probabilities out, behind the protocol in `base.py`. The home of torch for inference."""
