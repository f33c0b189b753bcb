"""Offline reinforcement learning: from logs, or from a rule. docs/logs.md explains the methods."""
