"""Playing envs: the loop around them, the actor and its policies. Start reading at collector.py."""
