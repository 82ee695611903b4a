"""Intervals, tests, folds and agreement coefficients. It knows nothing of examples or tasks."""
