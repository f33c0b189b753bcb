"""The files that we write: checkpoints, weights and exported models."""
