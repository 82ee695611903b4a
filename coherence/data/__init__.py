"""Reads and writes files. Each outside format is one small module in `formats/`."""
