"""Integrals: a constant, times the mass of a known kernel, times a moment under it.

Each mass gets a name, so that it cancels unseen in a posterior's mean and never overflows there.
"""

from dataclasses import dataclass, field, replace
from itertools import permutations

import sympy as sp

from gdew.derive.algebra import Algebra
from gdew.derive.algebra.nodes import Element, Form, ProductOver, SumOver
from gdew.derive.algebra.reduction import logarithm, over, total
from gdew.derive.board import Board
from gdew.derive.differentiation import Differentiator
from gdew.derive.integral.conjugate import conjugate_law
from gdew.derive.integral.elementary import elementary_integral
from gdew.derive.integral.gaussian import bowl_of, gaussian_law, rank_one_form, truncated_mass
from gdew.derive.integral.law import Law
from gdew.notation import build
from gdew.notation import expression as e
from gdew.notation.domains import everywhere
from gdew.notation.scope import Bound, Domain
from gdew.notation.traversal import free_symbols, node_count, rewrite, substitute, walk

_NO_CLOSED_FORM = (
    "gdew finds no closed form for this integral. It knows Gaussian, Gamma, Beta and Dirichlet "
    "kernels times polynomials."
)
_HIGHEST_DEGREE = 12


@dataclass(frozen=True)
class _Mass:
    named: e.Expr
    kernel: e.Expr
    law: Law


@dataclass
class Integrator:
    board: Board
    masses: dict[object, _Mass] = field(default_factory=dict)

    def __call__(self, problem: e.Integral, body: e.Expr) -> e.Expr:
        """The value of `problem`, whose integrand is `body` once that is in closed form."""
        board, variable = self.board, problem.variable
        outside = board.scope.domain(variable)
        board.scope = board.scope.with_symbol(variable, _interior(problem.region))
        form, at = board.algebra.lower.typical(body)
        terms = (
            [form]
            if self._degree(form, variable) is not None
            else _distributed(board.algebra, form, variable)
        )
        value = build.add(
            *(
                self._term(problem, board.algebra.lift(term, at, body.shape), len(terms) == 1)
                for term in terms
            )
        )
        if variable in free_symbols(board.problem):
            board.scope = board.scope.with_symbol(
                variable, _interior(problem.region) if outside == Domain() else outside
            )
        return value

    def _term(self, problem: e.Integral, integrand: e.Expr, is_whole: bool) -> e.Expr:
        board, variable, region = self.board, problem.variable, problem.region
        algebra = board.algebra
        form, at = algebra.lower.typical(integrand)
        is_line = region == everywhere(variable.shape)
        constants, moments, kernel = [], [], []
        for factor in _factors(form):
            degree = self._degree(factor, variable)
            is_moment = degree is not None and (
                is_line or degree <= 2 or (at and factor.has(*at)) or factor.is_Add
            )
            (constants if degree == 0 else moments if is_moment else kernel).append(factor)
        if (at and any(f.has(*at) for f in kernel)) or any(
            algebra.sign_of(f) not in ("+", "≥") for f in kernel
        ):
            board.refuse(_NO_CLOSED_FORM)
        constant, quantity = sp.Mul(*constants), sp.Mul(*moments)
        shape = integrand.shape if at and quantity.has(*at) else ()
        if shape and constant.has(*at):
            constant, quantity = sp.S.One, constant * quantity
        scale = algebra.lift(constant, *(((), ()) if shape else (at, integrand.shape)))
        quantity = algebra.lift(quantity, at if shape else (), shape)
        exponent = algebra.lift(sp.Add(*map(logarithm, kernel)))
        shown = algebra.lift(sp.Mul(*kernel))
        left = replace(problem, body=build.mul(quantity, shown))
        if is_whole and not self.masses:
            reason = "Take the constants outside, and gather the rest into one kernel."
            board.write(problem, build.mul(scale, left), reason)
        mass = self._mass(replace(problem, body=shown), exponent, plain=quantity == e.ONE)
        if mass is None:
            value = elementary_integral(board, left, quantity, exponent) or board.refuse(
                _NO_CLOSED_FORM
            )
        elif isinstance(mass, _Mass):
            value = build.mul(mass.named, self._moment(mass.law, variable, quantity))
            if quantity != e.ONE:
                law = mass.law
                board.write(
                    e.Div(shown, mass.named),
                    law.density,
                    f"Divided by its mass, the kernel is {law.family} density.",
                )
                spread = (
                    ()
                    if self._degree(sp.Mul(*moments), variable) == 1
                    else (" and its covariance ", board.algebra.tidy(law.covariance))
                )
                board.write(left, value, "Its mean is ", law.mean, *spread, ".")
        else:
            value = mass
        return build.mul(scale, value)

    def _mass(
        self, integral: e.Integral, exponent: e.Expr, *, plain: bool
    ) -> _Mass | e.Expr | None:
        board, variable, region = self.board, integral.variable, integral.region
        key = (variable, region, board.algebra.fingerprint(exponent))
        if key in self.masses:
            return self.masses[key]
        bowl = bowl_of(board, variable, exponent)
        if bowl and region == everywhere(variable.shape):
            law = gaussian_law(board, bowl, exponent)
        elif (
            bowl
            and isinstance(region, e.Box)
            and plain
            and not variable.shape
            and not build.is_zero(bowl.curvature)
        ):
            value = truncated_mass(board, bowl, exponent, region)
            board.write(
                integral, value, "Shift and scale the variable to reach the error function."
            )
            return value
        else:
            law = conjugate_law(board, variable, region, exponent, integral.body)
        if law is None:
            return None
        named = board.abbreviate(law.mass, "ZM", always=True)
        board.write(integral, named, f"The mass of {law.family} kernel is known.")
        self.masses[key] = _Mass(named, integral.body, law)
        return self.masses[key]

    def _degree(self, form: Form, variable: e.Symbol) -> int | None:
        """The degree of a polynomial in the variable's entries."""
        if not self.board.algebra.depends(form, variable):
            return 0
        if form.is_Add or form.is_Mul or isinstance(form, SumOver):
            degrees = [
                self._degree(arg, variable)
                for arg in form.args[: 1 if isinstance(form, SumOver) else None]
            ]
            known = [degree for degree in degrees if degree is not None]
            return None if None in degrees else sum(known) if form.is_Mul else max(known)
        if form.is_Pow and form.exp.is_Integer and 0 < form.exp <= _HIGHEST_DEGREE:
            inner = self._degree(form.base, variable)
            return None if inner is None else inner * int(form.exp)
        return (
            1
            if form.is_Symbol or (isinstance(form, Element) and form.leaf.template == variable)
            else None
        )

    def _moment(self, law: Law, variable: e.Symbol, quantity: e.Expr) -> e.Expr:
        """The mean of a polynomial, by its Taylor series about the mean of the variable."""
        board = self.board
        algebra = board.algebra
        term, at = algebra.lower.typical(quantity)
        degree = self._degree(term, variable) or 0
        if degree > (_HIGHEST_DEGREE if law.is_gaussian else 2):
            board.refuse(_NO_CLOSED_FORM)
        series = term
        for order in range(1, degree // 2 + 1):
            spread, pair = algebra.lower.typical(law.covariance)
            for own in (pair[:1], pair[1:]):
                term = Differentiator(algebra, variable, own)(term)
            term = total(spread * term, pair, algebra.lower.sizes(law.covariance)) / (2 * order)
            series += term
        return algebra.tidy(
            substitute(algebra.lift(series, at, quantity.shape), {variable: law.mean})
        )

    def finish(self, problem: e.Expr, value: e.Expr) -> e.Expr:
        """`value` with the masses cancelled, absorbed into a density, or written out."""
        board = self.board
        value = board.algebra.simplify(value)
        for mass in self.masses.values():
            if mass.named in walk(value):
                variables = [
                    s for s in free_symbols(mass.kernel) if s not in free_symbols(mass.named)
                ]
                ratio = board.algebra.normal(
                    board.algebra.lower.typical(e.Div(e.Mul((value, mass.named)), mass.kernel))[0]
                )
                if not value.shape and not any(board.algebra.depends(ratio, s) for s in variables):
                    value = board.algebra.tidy(e.Mul((board.algebra.lift(ratio), mass.law.density)))
        board.write(
            problem, value, "Put the pieces together; what stands both above and below cancels."
        )
        masses = {mass.named for mass in self.masses.values()}
        plain = rewrite(value, lambda node: node.value if node in masses else node)
        result = _gammas_cancelled(board, plain)
        board.write(problem, result, "Write out the abbreviations.")
        if (updated := rank_one_form(board, result)) != result:
            result = board.algebra.tidy(updated)
            board.write(problem, result, "The Sherman–Morrison formula inverts a rank-one change.")
        return result


def _gammas_cancelled(board: Board, value: e.Expr) -> e.Expr:
    """The shorter of `value` and the same with its abbreviations open and Γ(a + 1) = aΓ(a) used."""
    value = board.algebra.tidy(value)
    algebra = board.algebra
    opened = rewrite(value, lambda n: n.value if n in board.kept else n)
    form, at = algebra.lower.typical(opened)
    gammas = sorted(form.atoms(sp.gamma), key=str)
    for high, low in permutations(gammas, 2):
        gap = algebra.normal(high.args[0] - low.args[0])
        if gap.is_Integer and 0 < gap <= _HIGHEST_DEGREE:
            form = form.xreplace({high: low * sp.Mul(*(low.args[0] + k for k in range(gap)))})
    return min(algebra.shortest(form, at, value.shape), value, key=node_count)


def _interior(region: e.Box | e.Simplex) -> Domain:
    if isinstance(region, e.Simplex):
        return Domain(lower=Bound(e.ZERO, False), upper=Bound(e.ONE, False))
    lower = None if region.lower == e.Neg(e.INFINITY) else Bound(region.lower, False)
    return Domain(
        lower=lower, upper=None if region.upper == e.INFINITY else Bound(region.upper, False)
    )


def _factors(form: Form) -> list[Form]:
    """The factors, with each product over an index and each exponential of a sum taken apart."""
    if form.is_Mul:
        return [part for factor in form.args for part in _factors(factor)]
    if isinstance(form, sp.exp):
        return [sp.exp(term) for term in sp.Add.make_args(form.args[0])]
    if isinstance(form, ProductOver):
        body, index = form.opened()
        return [_product(part, index, form.range) for part in _factors(body)]
    return [form]


def _product(factor: Form, index: Form, span: Form) -> Form:
    if isinstance(factor, sp.exp):
        return sp.exp(over(SumOver, factor.args[0], index, span))
    if factor.is_Pow and not factor.base.has(index):
        return factor.base ** sp.Add(
            *(over(SumOver, t, index, span) for t in sp.Add.make_args(factor.exp))
        )
    return over(ProductOver, factor, index, span)


def _distributed(algebra: Algebra, form: Form, variable: e.Symbol) -> list[Form]:
    """The terms of an integrand whose parts have different kernels."""
    for factor in sp.Mul.make_args(form):
        if factor.is_Add and any(algebra.depends(part, variable) for part in factor.atoms(sp.exp)):
            rest = sp.Mul(*(other for other in sp.Mul.make_args(form) if other is not factor))
            return [
                part
                for term in factor.args
                for part in _distributed(algebra, term * rest, variable)
            ]
    return [form]
