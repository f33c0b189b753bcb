"""Ape-X (Horgan et al., 2018): actors in other processes feed the one learner. See docs/apex.md."""
