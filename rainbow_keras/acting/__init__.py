"""Choosing actions and stepping envs. Nothing here learns, or loads TensorFlow."""
