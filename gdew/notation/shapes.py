"""Whether the shapes in a tree fit together. The reader's do; an edited tree's may not."""

from collections.abc import Iterable
from functools import lru_cache

from gdew.notation import expression as e
from gdew.notation.expression import Expr, Shape
from gdew.notation.traversal import children


@lru_cache(maxsize=1 << 14)
def is_well_shaped(expr: Expr) -> bool:
    return all(map(is_well_shaped, children(expr))) and _fits(expr)


def _alike(parts: Iterable[Expr]) -> bool:
    return len({part.shape for part in parts} - {()}) < 2


def _is_square(expr: Expr) -> bool:
    return len(expr.shape) == 2 and expr.shape[0] == expr.shape[1]


def _multiply(factors: Iterable[Expr]) -> bool:
    shape: Shape = ()
    for factor in factors:
        inner = shape[1] if len(shape) == 2 else e.ONE
        if shape and factor.shape and inner != factor.shape[0]:
            return False
        shape = e.product_shape(shape, factor.shape)
    return True


def _fits(expr: Expr) -> bool:
    match expr:
        case e.Add() | e.Hadamard() | e.Div() | e.Power() | e.Apply():
            return _alike(children(expr))
        case e.Relation(sign, left, right):
            return sign in "∈⊆" or _alike((left, right))
        case e.Cases(branches):
            return _alike(branch.value for branch in branches)
        case e.Mul(factors):
            return _multiply(factors)
        case e.MatrixPower(base, exponent):
            return _is_square(base) and not exponent.shape
        case e.Entry(array, indices):
            return len(array.axes) == len(indices)
        case e.Transpose(operand) | e.Norm(operand):
            return bool(operand.shape) or isinstance(expr, e.Norm)
        case e.ArrayFunction("diag", operand):
            return len(operand.axes) == 1
        case e.ArrayFunction("rank" | "spectral" | "pinv", operand):
            return len(operand.shape) == 2
        case e.ArrayFunction(function, operand):
            return function == "count" or _is_square(operand)
        case e.Table(entries):
            return not any(entry.shape for entry in entries)
        case e.Optimum():
            return not expr.body.shape
        case e.Derivative():
            return expr.at.shape == expr.variable.shape and len(expr.shape) < 3
    return True
