"""Files: their containers, the one writer of outputs, and the folders of runs."""
