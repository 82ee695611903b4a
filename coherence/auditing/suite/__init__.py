"""Audit every task of SuperGLUE or Russian SuperGLUE."""
