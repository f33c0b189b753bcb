"""Gradient descent on a batch. Start reading at loss.py."""
