"""The members of `RainbowAgent` besides building, `fit` and `test`, with a file for each topic."""
