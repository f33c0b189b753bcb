"""Environments and processors."""

PETTING_ZOO = "pettingzoo:"  # starts an id, as in pettingzoo:classic/tictactoe-v3
