"""Projects in Label Studio. The only user of its SDK."""
