"""Faster forward passes, each used only if it gives the logits of the eager one."""
