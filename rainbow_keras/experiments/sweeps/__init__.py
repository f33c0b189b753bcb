"""Many runs, in local processes or on Ray."""
