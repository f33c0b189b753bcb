"""Searching for better settings, and checking on fresh seeds that they are better."""
