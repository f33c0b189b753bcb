"""Gradient descent on a batch. Start reading at update.py."""
