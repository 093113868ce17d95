"""The `loopcast` command."""

import os
import signal
import sys
from pathlib import Path

from . import _native


def main() -> int:
    # Python's own handling would last through the command, and into a program that it starts.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if sys.platform != "win32":
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # Python sets this in a C locale, and a program that is tuned must get its own environment.
    started = Path("/proc/self/environ")
    if started.exists() and b"\0LC_CTYPE=" not in b"\0" + started.read_bytes():
        os.environ.pop("LC_CTYPE", None)
    return _native.command(["loopcast", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
