import json
import subprocess
import sys

import pytest


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command():
    """Runs the package's command, and gives its standard output."""

    def run(*arguments, **options):
        words = [sys.executable, "-m", "exactq", *map(str, arguments)]
        done = subprocess.run(words, capture_output=True, text=True, timeout=120, **options)
        assert done.returncode in (0, 1), done.stderr
        return done.stdout

    return run


@pytest.fixture
def report_of(command):
    return lambda *arguments, **options: json.loads(command(*arguments, "--json", "-", **options))
