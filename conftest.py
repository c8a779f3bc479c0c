import os
import subprocess

import pytest


@pytest.fixture
def exactq(tmp_path):
    """Runs the command in an empty folder, and checks its exit code."""

    def run(*arguments, code=0):
        command = [os.environ["EXACTQ"], *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run
