"""Logs as users bring them: a table, episodes as arrays, or a Minari dataset."""
