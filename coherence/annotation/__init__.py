"""Annotation: agreement, merging, and Label Studio."""
