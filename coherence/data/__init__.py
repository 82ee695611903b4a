"""From records to examples. Start with `reader.py`. Each outside format is a small module in `formats/`."""
