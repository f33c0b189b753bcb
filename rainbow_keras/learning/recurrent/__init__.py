"""R2D2: the Q-function, the loss and the learner of an agent that remembers."""
