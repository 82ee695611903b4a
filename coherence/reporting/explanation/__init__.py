"""What a run's gap between accuracy and strict coherence is made of: figures, sentences and tables."""
