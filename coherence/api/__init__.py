"""One function for each command. The package root re-exports them, and imports each module on first use."""
