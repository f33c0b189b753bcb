import sys

if not sys.flags.safe_path:  # -m put the working folder first, and it may hold what someone sent
    del sys.path[0]

from rainbow_keras.cli import main

sys.exit(main())
