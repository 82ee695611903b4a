"""Coherence columns for tables in LaTeX, Markdown, CSV and TSV."""
