"""The agent's actions, and the env's actions that they stand for. Start reading at space.py."""

from rainbow_keras.actions.space import ActionSpace

__all__ = ["ActionSpace"]
