"""Games of two players: an env adapter for training, and a match against an opponent for tests."""
