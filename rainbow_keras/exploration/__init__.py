"""Deep exploration: a second agent that seeks what is new. docs/exploration.md explains it."""
