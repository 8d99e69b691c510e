"""The oracle's evaluator on balls, with the formulations that every rule admits."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpfr
from mpmath.libmp import from_man_exp

from gdew.notation import expression as node
from gdew.notation.build import factors_of, sub
from gdew.notation.expression import ZERO, Apply, Expr, Member, Relation, Symbol
from gdew.notation.names import Name
from gdew.notation.scope import Definition, Scope
from gdew.notation.traversal import free_symbols, map_children, rewrite, walk
from gdew.oracle import Arithmetic, Evaluator, Undecided
from gdew.oracle.arrays import Matrix, NumericValue, flat, mapped
from gdew.oracle.evaluator import IndexValues
from gdew.oracle.methods.features import JUMPS
from gdew.oracle.methods.roots import bracketed_root
from gdew.oracle.nodes.families import MAX_ROUNDS
from gdew.rules.update import is_schedule
from gdew.verify.judging import balls
from gdew.verify.judging.balls import NOTHING, UNBOUNDED, Ball, Float, working_precision
from gdew.verify.settings import PRECISIONS, Precision

_WEIGHT, _STATE, _DIVISOR, _QUADRATURE = "weight", "state", "divisor", "quadrature"
_CENTRE = "centre"
_HALF, _WEIGHING = "half", "weighing"
_ROUNDED_TWICE = (node.Mul, node.Div, node.Power)
"""A scalar in these may be rounded to the array's format first."""
_ROUNDED_ONCE = (node.Add, node.Hadamard, Apply, node.Norm, node.Reduce, node.MatrixPower, Member)
_ORDER_SIGNS = ("=", "≠", "<", "≤", ">", "≥")
_SMOOTH = {"log": gmpy2.log, "tanh": gmpy2.tanh, "sinh": gmpy2.sinh, "cosh": gmpy2.cosh}
_CENTRE_ERROR = 2.0**-150
"""A centre's own error is below this share of its radius."""


def as_weight(expr: Expr) -> Expr:
    """Mark a positive state, which an implementation may keep as an unnormalised logarithm."""
    return Apply(_WEIGHT, (expr,))


def as_state(expr: Expr) -> Expr:
    """Mark a hidden state, which `BallArithmetic.keep` then sees."""
    return Apply(_STATE, (expr,))


def instrumented(expr: Expr) -> Expr:
    """Mark what `BallArithmetic` would not see: integrals, tests, and members that divide."""

    def signed(test: Relation) -> Relation:
        if test.sign not in _ORDER_SIGNS:
            return test
        return Relation(test.sign, Apply("sign", (sub(test.left, test.right),)), ZERO)

    def is_stored(factor: Expr) -> bool:
        return isinstance(factor.array if isinstance(factor, node.Entry) else factor, Member)

    def mark(part: Expr) -> Expr:
        if isinstance(part, node.Branch):
            return node.Branch(tuple(map(signed, part.conditions)), part.value)
        if isinstance(part, node.Div) and (shifted := _in_range(part)):
            return shifted
        if isinstance(part, node.Div) and any(map(is_stored, factors_of(part.denominator))):
            return node.Div(part.numerator, Apply(_DIVISOR, (part.denominator,)))
        return Apply(_QUADRATURE, (part,)) if isinstance(part, node.Integral) else part

    return rewrite(expr, mark)


def _in_range(quotient: node.Div) -> Expr | None:
    """expm(M)/tr(expm(M)) with M less a multiple of I, since even a ball's exponent is bounded."""
    match quotient:
        case node.Div(
            node.ArrayFunction("expm", matrix) as top, node.ArrayFunction("trace", below)
        ):
            if top == below:
                symmetric = node.Mul((node.HALF, node.Add((matrix, node.Transpose(matrix)))))
                shift = Apply(_CENTRE, (node.ArrayFunction("eigmax", symmetric),))
                unit = node.Identity(matrix.shape[0])
                near = node.ArrayFunction("expm", sub(matrix, node.Mul((shift, unit))))
                return node.Div(near, node.ArrayFunction("trace", near))
    return None


def _in_half(expr: Expr, scope: Scope) -> Expr:
    """Mark each operation on the data. Those on hyperparameters and counts alone keep float32."""
    data = (s for s in free_symbols(expr) if s.shape or (s.arity and not is_schedule(s, scope)))
    if all(scope.domain(symbol).integer for symbol in data):
        return expr
    if isinstance(expr, node.Mul):
        rates = (each for each in expr.factors if isinstance(each, Symbol) and not each.shape)
        marks = {r: Apply(_WEIGHING, (r,)) for r in rates if scope.domain(r).interval == (0, 1)}
        expr = node.Mul(tuple(marks.get(each, each) for each in expr.factors))  # type: ignore[call-overload]
    if not isinstance(expr, Member):
        expr = map_children(expr, partial(_in_half, scope=scope))
    if isinstance(expr, _ROUNDED_TWICE):
        return Apply(_HALF, (Apply(_HALF, (expr,)),))
    return Apply(_HALF, (expr,)) if isinstance(expr, _ROUNDED_ONCE) else expr


def _with_totals_named(scope: Scope) -> Scope:
    """Each sum that all of a round's members share becomes a family, and so is found only once."""
    totals: dict[Expr, Member] = {}

    def named(part: Expr, round_: Symbol, others: Sequence[Symbol]) -> Expr:
        if not isinstance(part, node.Binder):
            return map_children(part, lambda child: named(child, round_, others))
        if not isinstance(part, node.Reduce) or not set(others).isdisjoint(free_symbols(part)):
            return part
        family = Symbol(Name("total", str(len(totals))), part.shape, arity=1)
        return totals.setdefault(part, Member(family, (round_,)))

    shorter = [
        Definition(each.target, named(each.value, each.parameters[0], each.parameters[1:]))
        if len(each.parameters) > 1
        else each
        for each in scope.definitions
    ]
    added = (Definition(member, total) for total, member in totals.items())
    # A total is no recurrence of its own, so it has a value in whichever round asks for it.
    starts = {member.family: -MAX_ROUNDS for member in totals.values()}
    return replace(scope, definitions=(*shorter, *added), starts={**scope.starts, **starts})


_OF_SYMMETRIC = ("logm", "expm")
_SKEW = 16
"""The units of rounding by which mirrored entries of a symmetric matrix may differ."""


class BallArithmetic(Arithmetic):
    def __init__(self, precision: Precision, digits: int) -> None:
        scalars = PRECISIONS["float32"] if precision.is_half else precision
        self.precision, self.unit = precision, mpfr(scalars.unit * scalars.factor)
        super().__init__(digits)

    def reset(self, digits: int) -> None:
        super().reset(digits)
        self.may_differ = False
        """Whether right code could by now have any output: rounding could have taken a jump or a
        case the other way, or a member that the rule divides by has underflowed."""
        self.drift = self.largest_exponent = NOTHING
        """How far an unnormalised log-weight has moved in earlier rounds, and in this one."""
        self.flatten_exponentials = False
        """Whether to take every exponential for 1."""
        self.least_singular_value = np.inf
        """Over the matrices whose inverse is kept."""
        self.keep: Callable[[Ball], Ball] = lambda ball: ball
        """What becomes of each coordinate of a marked state."""

    def end_round(self) -> None:
        self.drift, self.largest_exponent = self.drift + self.largest_exponent, NOTHING

    def keep_inverse(self, matrix: Matrix) -> None:
        """Admit code that keeps this state's inverse, whose early errors never fade."""
        if least := _singular_values(matrix)[-1]:
            self.least_singular_value = min(self.least_singular_value, least)

    def number(self, value: Any) -> Ball:
        if type(value) is Ball:
            return value
        if isinstance(value, int | Fraction):
            ball = Ball(mpfr(gmpy2.mpq(value)), NOTHING, self.unit, counted=True)
            return ball if value.denominator == 1 else ball.rounded(ball.centre, NOTHING)
        return Ball(
            _from_mpmath(value) if hasattr(value, "_mpf_") else mpfr(value), NOTHING, self.unit
        )

    def plain(self, value: Ball) -> Any:
        # An infinite limit is exact; an infinite result is not.
        if value.radius and not gmpy2.is_finite(value.centre):
            raise Undecided("a value is out of range")
        return self._to_mpmath(value.centre)

    def total(self, terms: Sequence[Ball]) -> Ball:
        """A sum in any order."""
        sizes = sum(abs(term.centre) for term in terms) * len(terms) ** 0.5
        radius = sum(term.radius for term in terms) + self.unit * sizes
        counted = all(term.counted for term in terms)
        return Ball(sum((term.centre for term in terms), NOTHING), radius, self.unit, counted)

    def dot(self, left: Sequence[Ball], right: Sequence[Ball]) -> Ball:
        return self.total([x * y for x, y in zip(left, right, strict=True)])

    def power(self, base: Ball, exponent: Ball) -> Ball:
        return balls.power(base, exponent)

    def function(self, name: str) -> Callable[..., Ball]:
        own: dict[str, Callable[..., Ball]] = {
            "max": balls.larger,
            "min": balls.smaller,
            "abs": abs,
            "sqrt": lambda x: x.through(gmpy2.sqrt, NOTHING),
            "exp": self._exponential,
            "sin": lambda x: x.rounded(gmpy2.sin(x.centre), x.radius),
            "cos": lambda x: x.rounded(gmpy2.cos(x.centre), x.radius),
            _CENTRE: lambda x: Ball(x.centre, NOTHING, x.unit),
            _WEIGHT: self._weight,
            _STATE: lambda x: self.keep(x),
            _DIVISOR: self._divisor,
            _HALF: self._half,
            # βm + (1 − β)g may be found as m + (1 − β)(g − m), which loses some of m even at β = 0.
            _WEIGHING: lambda x: x.widened(2 * self.precision.unit * abs(1 - x.centre)),
            _QUADRATURE: lambda x: x.widened(abs(x.centre) * self.precision.unit**0.5, False),
        }
        if name in own:
            return own[name]
        if name in _SMOOTH:
            return lambda x: x.through(_SMOOTH[name])
        exact = partial(self._by_mpmath, super().function(name))
        return partial(self._jump if name in JUMPS else _through_each, exact)

    def root_of(self, function: Callable[[Ball], Ball], lower: Ball, upper: Ball) -> Ball:
        """The ball reaches, on both sides, to where rounding cannot change the function's sign."""

        def at(x: Float) -> Ball:
            return function(Ball(x, NOTHING, self.unit))

        low, high = lower.centre, upper.centre
        centre = bracketed_root(lambda x: at(x).centre, low, high, mpfr(2) ** -200)
        radius = self.unit * (abs(centre) or min(high - low, 1))

        def is_clear(x: Float) -> bool:
            return not low < x < high or bool(abs((value := at(x)).centre) > value.radius)

        while not (is_clear(centre - radius) and is_clear(centre + radius)):
            radius *= 4
        ends = (end.radius for end in (lower, upper) if abs(end.centre - centre) <= radius)
        return Ball(centre, radius + sum(ends), self.unit)

    def inverse(self, matrix: Matrix) -> Matrix:
        return list(self._conditioned(matrix, super().inverse(_exact(matrix)), 1))

    def matrix_power(self, matrix: Matrix, exponent: Ball) -> Matrix:
        if gmpy2.is_integer(exponent.centre):
            return super().matrix_power(matrix, exponent)
        result = super().matrix_power(self._evened(matrix), exponent)
        return list(self._conditioned(matrix, result, max(1, abs(exponent.centre))))

    def matrix_function(self, name: str) -> Callable[[Matrix], NumericValue]:
        exact = super().matrix_function(name)

        def function(matrix: Matrix) -> NumericValue:
            result = exact(self._evened(matrix) if name in _OF_SYMMETRIC else _exact(matrix))
            if name in ("det", "pinv", "polar"):
                return self._conditioned(matrix, result, len(matrix))
            size = max(abs(x.centre) for x in flat(result))
            reach = NOTHING if name == "rank" else self._reach(name, matrix, size)
            return mapped(lambda x: Ball(x.centre, reach, self.unit), result)

        return function

    def _evened(self, matrix: Matrix) -> Matrix:
        """The centres, made symmetric again if only rounding has kept them from it."""
        rounding = _SKEW * self.unit * max(abs(x.centre) for x in flat(matrix))
        pairs = [
            [(x.centre, matrix[j][i].centre) for j, x in enumerate(row)]
            for i, row in enumerate(matrix)
        ]
        if any(abs(a - b) > rounding for row in pairs for a, b in row):
            return _exact(matrix)
        return [[Ball((a + b) / 2, NOTHING, NOTHING) for a, b in row] for row in pairs]

    def _reach(self, name: str, matrix: Matrix, size: Float) -> Float:
        """How far rounding can move a function of the spectrum whose largest entry is `size`."""
        singular = _singular_values(matrix)
        disturbance = self._disturbance(matrix, singular[0])
        if name == "expm":
            return len(matrix) * size * gmpy2.expm1(disturbance + self.unit)
        if name == "adj":
            # The slope of a minor is at most a product of all but two singular values.
            return len(matrix) * disturbance * math.prod(x + disturbance for x in singular[:-2])
        if name == "eigproj":
            values = np.linalg.eigvalsh(mapped(lambda x: float(x.centre), matrix))
            gap = float(values[-1] - values[-2]) if len(values) > 1 else math.inf
            return 4 * disturbance / gap + self.unit if gap > 4 * disturbance else UNBOUNDED
        if name == "logm":
            share = disturbance / singular[-1]
            return 2 * share + self.unit * len(matrix) * size if share < 0.5 else UNBOUNDED
        return len(singular) * disturbance if name == "nuclear" else disturbance

    def _disturbance(self, matrix: Matrix, norm: float) -> Float:
        """The norm of a change to `matrix` that explains both its radii and a stable algorithm."""
        return gmpy2.sqrt(sum(x.radius**2 for x in flat(matrix))) + self.unit * norm

    def _conditioned(self, matrix: Matrix, result: NumericValue, factor: Float) -> NumericValue:
        """`result`, with the error of a pivoted solve or an eigendecomposition in every entry."""
        singular = _singular_values(matrix)
        least = min(singular[-1], self.least_singular_value)
        share = factor * self._disturbance(matrix, singular[0]) / least
        size = gmpy2.sqrt(sum(x.centre**2 for x in flat(result)))
        radius = 2 * share * size if share < 0.5 else UNBOUNDED
        return mapped(lambda x: Ball(x.centre, radius, self.unit), result)

    def _exponential(self, x: Ball) -> Ball:
        x = self.number(0) if self.flatten_exponentials else x
        self.largest_exponent = max(self.largest_exponent, abs(x.centre))
        centre = gmpy2.exp(x.centre)
        if x.radius < 1:
            return x.rounded(centre, centre * x.radius * (1 + x.radius))
        return x.rounded(centre, gmpy2.exp(x.centre + x.radius))

    def _weight(self, x: Ball) -> Ball:
        if not x.centre > 0:
            return x
        logarithm = abs(gmpy2.get_exp(x.centre)) + self.drift + self.largest_exponent
        return x.widened(x.centre * gmpy2.expm1(self.unit * logarithm))

    def _half(self, x: Ball) -> Ball:
        precision, reach = self.precision, abs(x.centre) + x.radius
        if precision.dtype == "float16" and abs(x.centre) > np.finfo(np.float16).max / 4:
            self.may_differ = True
        return x.widened(precision.unit * precision.factor * reach + precision.smallest**2, False)

    def _divisor(self, x: Ball) -> Ball:
        if abs(x.centre) < self.precision.smallest**2:
            self.may_differ = True
        return x

    def _jump(self, exact: Callable[[Float], Float], x: Ball) -> Ball:
        """Code can count exactly, so a counted ball right on a jump is taken as it stands."""
        nearest = gmpy2.rint_round(x.centre)
        if not gmpy2.is_finite(x.radius):
            self.may_differ = True
        elif x.counted and abs(x.centre - nearest) <= x.radius * _CENTRE_ERROR:
            x = Ball(nearest, NOTHING, self.unit)
        elif exact(x.centre - x.radius) != exact(x.centre + x.radius):
            self.may_differ = True
        return Ball(exact(x.centre), NOTHING, self.unit, counted=True)

    def _by_mpmath(self, function: Callable[..., Any], *arguments: Float) -> Float:
        return _from_mpmath(function(*map(self._to_mpmath, arguments)))

    def _to_mpmath(self, x: Float) -> Any:
        if not gmpy2.is_regular(x):
            return self.context.mpf(float(x))
        mantissa, exponent = x.as_mantissa_exp()
        return self.context.make_mpf(from_man_exp(mantissa, int(exponent)))


def _from_mpmath(x: Any) -> Float:
    negative, mantissa, exponent, _ = x._mpf_
    if not mantissa:
        return mpfr(float(x))
    return mpfr(-mantissa if negative else mantissa) * mpfr(2) ** exponent


def _through_each(function: Callable[..., Float], *arguments: Ball) -> Ball:
    centres = [argument.centre for argument in arguments]

    def along(at: int, x: Float) -> Float:
        return function(*centres[:at], x, *centres[at + 1 :])

    images = [argument.through(partial(along, at)) for at, argument in enumerate(arguments)]
    counted = all(argument.counted for argument in arguments)
    return images[0].widened(sum(image.radius for image in images[1:]), counted)


def _exact(matrix: Matrix) -> Matrix:
    result: Matrix = mapped(lambda x: Ball(x.centre, NOTHING, NOTHING), matrix)
    return result


def _singular_values(matrix: Matrix) -> list[float]:
    array = np.array(mapped(lambda x: float(x.centre), matrix))
    if not np.isfinite(array).all():
        raise Undecided("a matrix is out of range")
    return list(np.linalg.svd(array, compute_uv=False).tolist())


class BallEvaluator(Evaluator):
    """Evaluates closed forms to balls. It instruments the scope; the caller, each expression."""

    arithmetic: BallArithmetic

    def __init__(self, scope: Scope, precision: Precision, exprs: Iterable[Expr] = ()) -> None:
        # An integral is allowed half of a float's digits, so its quadrature needs few.
        integrates = any(isinstance(part, node.Integral) for expr in exprs for part in walk(expr))
        arithmetic = BallArithmetic(precision, 10 if integrates else 50)
        marked = tuple(Definition(d.target, instrumented(d.value)) for d in scope.definitions)
        if precision.is_half:
            marked = tuple(Definition(d.target, _in_half(d.value, scope)) for d in marked)
        super().__init__(
            _with_totals_named(replace(scope, definitions=marked)), arithmetic=arithmetic
        )

    def __call__(self, expr: Expr, at: IndexValues = ()) -> NumericValue:
        with working_precision():
            return super().__call__(expr, at)

    def member(self, family: Symbol, *indices: int) -> NumericValue:
        with working_precision():
            return super().member(family, *indices)

    def uncertain(self, value: float, at_least: float = 0) -> Ball:
        """A float that the implementation may hold in another form, as 1 − β holds β."""
        unit = self.arithmetic.unit
        return Ball(mpfr(value), unit * max(abs(value), at_least), unit)
