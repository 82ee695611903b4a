"""Annotation: Label Studio sync, agreement and merging. The only user of Label Studio's SDK."""
