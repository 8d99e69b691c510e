"""Each method confirms a true statement, and refutes the same statement with one slip."""

import re
import tomllib
from pathlib import Path

import pytest

GROUPS = tomllib.loads(Path(__file__).with_name("statements.toml").read_text(encoding="utf-8"))
CASES = [
    pytest.param(row, 20 if group in ("algebra", "inequalities") else 4, id=f"{group}-{number}")
    for group, rows in GROUPS.items()
    for number, row in enumerate(rows, 1)
]


def variant(row, part):
    return [re.sub(r"<<(.*?);(.*?)>>", lambda match: match[part], formula) for formula in row]


@pytest.mark.parametrize(("row", "points"), CASES)
def test_the_true_statement_holds(finding, row, points):
    found = finding(*variant(row, 1), points=points, digits=25)
    assert found.outcome == "holds", found


@pytest.mark.parametrize(("row", "points"), CASES)
def test_the_slip_is_caught(finding, row, points):
    found = finding(*variant(row, 2), digits=25, shrink=False)
    assert found.outcome == "fails", found
    assert "the left side is" in found.reason
