"""Changes to examples, for audits and training alike. Pure, no I/O."""
