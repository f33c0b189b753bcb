import sys

from rainbow_keras.cli import main

sys.exit(main())
