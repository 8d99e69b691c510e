import pytest

from gdew.notation.reader import read
from gdew.oracle import Evaluator, Point, examine


@pytest.fixture
def named():
    """A scope's symbols, by their names in Python."""
    return lambda scope: {name.identifier: symbol for (name, _), symbol in scope.symbols.items()}


@pytest.fixture
def evaluate(named):
    def evaluate(formula, *let, digits=50, **values):
        expr, scope = read(formula, let)
        point = Point({named(scope)[name]: value for name, value in values.items()})
        return Evaluator(scope, point, digits=digits)(expr)

    return evaluate


@pytest.fixture
def finding():
    return lambda formula, *let, **options: examine(*read(formula, let), **options)
