"""The wheel's `exactq` command. It is outside the package, so that it starts without NumPy."""

import os
import signal
import sys
from typing import NoReturn


def main() -> NoReturn:
    """Becomes the C++ program, with this interpreter as the Python that has the runtimes."""
    program = os.path.join(os.path.dirname(__file__), "exactq", "bin", "exactq")
    # Python ignores these, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.environ.setdefault("EXACTQ_PYTHON", sys.executable)
    os.execv(program, ["exactq", *sys.argv[1:]])
