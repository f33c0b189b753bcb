"""Errors and warnings as one line each, for the command line and a sweep's logs."""

import os
import sys
import warnings
from collections.abc import Callable

ERROR_PREFIX = "rainbow-keras: error: "
_INTERRUPTED = 130  # the exit code that shells use for Ctrl-C


def in_one_line(run: Callable[[], None], after_interrupt: str = "") -> int:
    """Calls `run`, prints any warning or error as one line, and returns the exit code."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *details, **more: say("warning", message)
        try:
            run()
        except KeyboardInterrupt:
            print(f"Interrupted.{after_interrupt}", file=sys.stderr)
            return _INTERRUPTED
        except Exception as error:
            if os.environ.get("RAINBOW_KERAS_TRACEBACK"):
                raise
            say("error", str(error) or repr(error))
            return 1
    return 0


def say(kind: str, message: object) -> None:
    """Prints an "error" or a "warning" to standard error, without its line breaks."""
    line = " ".join(str(message).split())
    print(f"rainbow-keras: {kind}: {line}", file=sys.stderr)
