from pathlib import Path

from operator_table import table


def test_the_manual_has_the_current_table():
    manual = (Path(__file__).parent.parent / "docs/operators.md").read_text()
    assert manual[manual.index("| operator | opsets |") :] == table()
