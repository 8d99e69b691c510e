import pytest

from gdew.derive import derive
from gdew.notation.expression import Relation
from gdew.notation.text import to_text
from gdew.oracle import examine


@pytest.fixture
def solved():
    """Derive `formula ; let ; let`, and have the oracle confirm the result and every step."""

    def solve(problem):
        formula, *let = problem.split(" ; ")
        (derivation,) = derive(formula, let=let, spot_check=False).derivations
        result = Relation("=", derivation.problem, derivation.result)
        finding = examine(result, derivation.scope, points=2, digits=20)
        assert finding.outcome == "holds", finding
        for step in derivation.steps:
            finding = examine(
                step.statement, derivation.scope, given=step.given, points=2, digits=20
            )
            assert finding.outcome == "holds", f"{to_text(step.statement)}: {finding}"
        return derivation

    return solve
