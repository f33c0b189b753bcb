"""One run: building its env and agent, training, resuming and scoring."""
