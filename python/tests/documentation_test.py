import doctest
import re
import shutil

import pytest
from support import ROOT


@pytest.mark.parametrize("page", ["python.md", "campaigns.md"])
def test_a_pages_examples(page):
    shutil.copytree(ROOT / "examples/digits", "examples/digits")
    failed, tried = doctest.testfile(
        str(ROOT / "docs" / page), module_relative=False, optionflags=doctest.ELLIPSIS
    )
    assert tried > 0 and failed == 0


def test_the_manual_lists_the_libraries_that_dev_installs():
    def packages(path, pattern):
        return set(re.search(pattern, (ROOT / path).read_text(), re.DOTALL)[1].split())

    listed = packages("docs/python.md", r"apt-get install (.*?)\n\n")
    assert packages("dev", r"\nlibraries=\((.*?)\)") <= listed
