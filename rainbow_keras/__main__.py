"""`python -m rainbow_keras` is the `rainbow-keras` command."""

import sys

# `python -m` puts the working folder first on the path. That may be a run folder that someone
# sent, and a numpy.py in it would then run in place of NumPy.
if not sys.flags.safe_path:
    del sys.path[0]

from rainbow_keras.cli import main

sys.exit(main())
