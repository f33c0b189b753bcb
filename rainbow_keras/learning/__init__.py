"""Gradient descent on a batch: the heads, the targets, the learner and its optimizer."""
