"""Fine-tuning, cross-validation, ablations and probes."""
