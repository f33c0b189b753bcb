"""A Q-network with a state, and the batches of sequences that it learns from, after R2D2."""
