"""An integrand taken apart: a constant, a polynomial, and a positive kernel."""

from typing import NamedTuple

import sympy as sp

from gdew.derive.algebra import Algebra
from gdew.derive.algebra.nodes import Element, Form, ProductOver, SumOver
from gdew.derive.algebra.reduction import logarithm, over, pulled_apart
from gdew.notation import expression as e
from gdew.notation.domains import everywhere

HIGHEST_DEGREE = 12
NO_CLOSED_FORM = (
    "gdew finds no closed form for this integral. It knows Gaussian, Gamma, Beta and Dirichlet "
    "kernels times polynomials."
)


class Integrand(NamedTuple):
    constant: e.Expr
    polynomial: e.Expr
    kernel: e.Expr
    exponent: e.Expr
    """The kernel's logarithm."""


def degree(algebra: Algebra, form: Form, variable: e.Symbol) -> int | None:
    """The degree of a polynomial in the variable's entries; None for anything else."""
    if not algebra.depends(form, variable):
        return 0
    if isinstance(form, SumOver):
        return degree(algebra, form.args[0], variable)
    if form.is_Add or form.is_Mul:
        degrees = [d for arg in form.args if (d := degree(algebra, arg, variable)) is not None]
        if len(degrees) < len(form.args):
            return None
        return sum(degrees) if form.is_Mul else max(degrees)
    if form.is_Pow and form.exp.is_Integer and 0 < form.exp <= HIGHEST_DEGREE:
        inner = degree(algebra, form.base, variable)
        return None if inner is None else inner * int(form.exp)
    is_entry = form.is_Symbol or (isinstance(form, Element) and form.leaf.template == variable)
    return 1 if is_entry else None


def terms_by_kernel(algebra: Algebra, form: Form, variable: e.Symbol) -> list[Form]:
    """The terms of an integrand whose parts have different kernels."""
    factors = sp.Mul.make_args(form)
    for at, factor in enumerate(factors):
        if factor.is_Add and any(algebra.depends(part, variable) for part in factor.atoms(sp.exp)):
            rest = sp.Mul(*factors[:at], *factors[at + 1 :])
            return [
                p for term in factor.args for p in terms_by_kernel(algebra, term * rest, variable)
            ]
    return [form]


def taken_apart(algebra: Algebra, integral: e.Integral) -> Integrand | None:
    variable, shape = integral.variable, integral.shape
    form, at = algebra.lower.typical(integral.body)
    is_whole_space = integral.region == everywhere(variable.shape)
    if not is_whole_space:
        form = sp.Mul(*pulled_apart(form))
    constants, polynomial, kernel = [], [], []
    for factor in split_factors(form):
        order = degree(algebra, factor, variable)
        has_axes = bool(at) and factor.has(*at)
        if order == 0 and not has_axes:
            constants.append(factor)
        elif order is not None and (
            is_whole_space or order <= 2 or has_axes or algebra.sign_of(factor) != "+"
        ):
            polynomial.append(factor)
        elif has_axes or algebra.sign_of(factor) not in ("+", "≥"):
            return None
        else:
            kernel.append(factor)
    return Integrand(
        constant=algebra.lift(sp.Mul(*constants)),
        polynomial=algebra.lift(sp.Mul(*polynomial), at, shape),
        kernel=algebra.lift(sp.Mul(*kernel)),
        exponent=algebra.lift(sp.Add(*map(logarithm, kernel))),
    )


def split_factors(form: Form) -> list[Form]:
    """The factors, with each product over an index and each exponential of a sum taken apart."""
    if form.is_Mul:
        return [part for factor in form.args for part in split_factors(factor)]
    if isinstance(form, sp.exp):
        return [sp.exp(term) for term in sp.Add.make_args(form.args[0])]
    if isinstance(form, ProductOver):
        body, index = form.opened()
        return [_product(part, index, form.range) for part in split_factors(body)]
    return [form]


def _product(factor: Form, index: Form, span: Form) -> Form:
    if factor.is_Pow and not factor.base.has(index):
        powers = (over(SumOver, term, index, span) for term in sp.Add.make_args(factor.exp))
        return factor.base ** sp.Add(*powers)
    return over(ProductOver, factor, index, span)
