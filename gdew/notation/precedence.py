"""How tightly printed text holds together, and how far an operator in it would reach."""

from collections.abc import Iterator, Sequence
from enum import IntEnum

from gdew.notation import expression as e
from gdew.notation.traversal import depends_on, walk


class Level(IntEnum):
    RELATION = 0
    PROBLEM = 1
    """An argmin takes in all that follows it."""
    SUM = 2
    OPERATOR = 3
    """A ∑ or ∇ takes in the rest of its term."""
    HADAMARD = 4
    PRODUCT = 5
    FUNCTION = 6
    SCRIPTED = 7
    ATOM = 8


Printed = tuple[str, Level]


def trailing_binders(expr: e.Expr) -> Iterator[e.Binder]:
    """The operators whose reach is still open where `expr` ends."""
    if isinstance(expr, e.Mul):
        yield from trailing_binders(expr.factors[-1])
    elif isinstance(expr, e.Reduce | e.Limit | e.Derivative):
        yield expr
        yield from trailing_binders(expr.body)


def would_reach(term: e.Expr, later: Sequence[e.Expr]) -> bool:
    """Whether a reader would let an operator at the end of `term` take in later terms."""
    return any(
        _shows(other, binder.variable)
        and not (isinstance(binder, e.Derivative) and other.shape == term.shape)
        for binder in trailing_binders(term)
        for other in later
    )


def _shows(expr: e.Expr, variable: e.Symbol) -> bool:
    """An array names its index only after using it, so there the index looks free."""
    arrays = (node for node in walk(expr) if isinstance(node, e.Array))
    return depends_on(expr, variable) or any(array.variable == variable for array in arrays)
