"""Off-policy evaluation: what a policy would score, judged from logs of another."""
