"""Environments and processors."""
