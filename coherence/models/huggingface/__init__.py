"""A Hugging Face checkpoint. `backend.py` and `files.py` do not import torch, and the rest do."""
