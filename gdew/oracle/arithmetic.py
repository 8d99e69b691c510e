"""The numbers that the evaluator computes with: mpmath's, in a context of their own."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from typing import Any

from mpmath import MPContext
from mpmath.libmp import (
    dps_to_prec,
    from_float,
    from_rational,
    mpf_exp,
    mpf_mul,
    mpf_sqrt,
    mpf_sum,
    prec_to_dps,
)

from gdew.limits import spend
from gdew.notation.functions import FUNCTIONS
from gdew.oracle import linear, spectra
from gdew.oracle.arrays import Matrix, NumericValue, Real, RealVector, largest
from gdew.oracle.failures import Undecided, Undefined
from gdew.oracle.methods.roots import bracketed_root

GUARD_DIGITS = 10
MAX_ARGUMENT_BITS = 1000
"""Past this size, an exponent or an angle takes too long: it is the foot of a tower of powers."""

_GROWING = ("sinh", "cosh", "gamma")
_SATURATING = ("tanh", "erf")


class Arithmetic:
    """Real arithmetic at a chosen precision.

    A subclass may use another number type, such as one that carries an error bound. The type needs
    the four operations, `abs` and comparisons; all else goes through these methods.
    """

    def __init__(self, digits: int = 50, context: MPContext | None = None) -> None:
        self.context = context or MPContext()
        self.reset(digits)

    def reset(self, digits: int) -> None:
        self.digits = digits
        self.bits = self.context.prec = dps_to_prec(digits + GUARD_DIGITS)
        self.epsilon = self.context.ldexp(1, 16 - self.bits)
        """Relative differences below this may be rounding."""
        self.range_bits = 0
        """The most bits by which a power or an exponential has differed from 1."""

    @property
    def goal(self) -> int:
        """The digits that a numerical method should reach at the current precision."""
        return int(prec_to_dps(self.context.prec)) - GUARD_DIGITS

    @contextmanager
    def working(self, digits: float) -> Iterator[None]:
        """Compute to `digits` for a while, with the usual guard digits."""
        before = self.context.prec
        self.context.prec = dps_to_prec(int(digits) + GUARD_DIGITS)
        try:
            yield
        finally:
            self.context.prec = before

    def spend(self, operations: int) -> None:
        """Count the work of so many operations at the current precision."""
        spend(operations * (2 + (self.context.prec >> 10) ** 2))

    def number(self, value: Any) -> Real:
        context = self.context
        if type(value) is float:
            return context.make_mpf(from_float(value))
        if isinstance(value, Fraction):
            ratio = from_rational(value.numerator, value.denominator, context.prec, "n")
            return context.make_mpf(ratio)
        return value if type(value) is context.mpf else context.mpf(value)

    def plain(self, value: Real) -> Real:
        """The mpmath number inside one of this arithmetic's."""
        return value

    def total(self, terms: Sequence[Real]) -> Real:
        context = self.context
        return context.make_mpf(mpf_sum([x._mpf_ for x in terms], context.prec, "n"))

    def dot(self, left: Sequence[Real], right: Sequence[Real]) -> Real:
        self.spend(len(left))
        # This is `fdot` without its tests for complex numbers, which take half of its time.
        products = [mpf_mul(x._mpf_, y._mpf_) for x, y in zip(left, right, strict=True)]
        return self.context.make_mpf(mpf_sum(products, self.context.prec, "n"))

    def checked_power(self, base: Real, exponent: Real) -> Real:
        if not base and exponent < 0:
            raise Undefined("a division by zero")
        return self.power(base, exponent)

    def power(self, base: Real, exponent: Real) -> Real:
        context = self.context
        if context.mag(exponent) > MAX_ARGUMENT_BITS and base and abs(base) != 1:
            raise Undecided("a power is too large to compute")
        return self._ranged(self._real(base**exponent, "a power of a negative number"))

    def where(self, test: Any, value: Real, otherwise: Real) -> Real:
        return value if test else otherwise

    def largest(self, value: NumericValue) -> Real:
        return largest(value)

    def difference(self, a: Real, b: Real) -> tuple[Real, Real]:
        """a − b, of plain numbers, and the size against which it is small or large."""
        context = self.context
        if context.isfinite(difference := a - b):
            return difference, max(abs(a), abs(b))
        if context.isnan(difference) and a != b:
            raise Undefined("a side is not a number")
        return context.zero if a == b else context.sign(difference), context.one

    def function(self, name: str) -> Callable[..., Real]:
        """The real function that `FUNCTIONS` lists under `name`."""
        context = self.context
        special: dict[str, Callable[..., Real]] = {
            "max": max,
            "min": min,
            "abs": abs,
            "step": lambda x: context.one if x > 0 else context.zero,
            "floor": lambda x: context.floor(self._snapped(x)),
            "ceil": lambda x: context.ceil(self._snapped(x)),
            "sqrt": self._sqrt,
            "exp": self._exp,
            "log": self._log,
        }
        return special.get(name) or self._guarded(name)

    def root_of(self, function: Callable[[Real], Real], lower: Real, upper: Real) -> Real:
        return bracketed_root(function, lower, upper, 4 * self.context.eps)

    def inverse(self, matrix: Matrix) -> Matrix:
        return linear.inverse(self, matrix)

    def solve(self, matrix: Matrix, vector: RealVector) -> RealVector:
        if type(self) is Arithmetic:
            return linear.solve(self, matrix, vector)
        # A subclass's inverse is where it accounts for the conditioning.
        return [self.dot(row, vector) for row in self.inverse(matrix)]

    def matrix_power(self, matrix: Matrix, exponent: Real) -> Matrix:
        return spectra.matrix_power(self, matrix, exponent)

    def matrix_function(self, name: str) -> Callable[[Matrix], NumericValue]:
        """An `ArrayFunction` that takes an elimination or an eigensystem."""
        functions: dict[str, Callable[[Matrix], NumericValue]] = {
            "det": partial(linear.determinant, self),
            "adj": partial(linear.adjugate, self),
            "rank": partial(linear.rank, self),
            "eigmax": lambda matrix: max(spectra.eigenvalues(self, matrix)),
            "eigmin": lambda matrix: min(spectra.eigenvalues(self, matrix)),
            "eigproj": partial(spectra.top_projector, self),
            "spectral": lambda matrix: max(spectra.singular_values(self, matrix)),
            "nuclear": lambda matrix: self.total(spectra.singular_values(self, matrix)),
            "polar": partial(spectra.polar_factor, self),
            "expm": partial(spectra.exponential, self),
            "logm": partial(spectra.logarithm, self),
            "psd": partial(spectra.positive_part, self),
            "pinv": partial(linear.pseudoinverse, self),
        }
        return functions[name]

    def whole(self, value: Real) -> int:
        """`value` as an index or a size."""
        plain = self.plain(value)
        if self.context.mag(plain) > 62:
            raise Undecided("an index or a limit is too large")
        if not self.context.isint(plain := self._snapped(plain)):
            raise Undefined("an index or a limit is not a whole number")
        return int(plain)

    def _sqrt(self, x: Real) -> Real:
        if x._mpf_[0]:
            raise Undefined("the root of a negative number")
        return self.context.make_mpf(mpf_sqrt(x._mpf_, self.context.prec, "n"))

    def _exp(self, x: Real) -> Real:
        negative, _, exponent, length = x._mpf_
        if exponent + length <= MAX_ARGUMENT_BITS:
            return self._ranged(self.context.make_mpf(mpf_exp(x._mpf_, self.context.prec, "n")))
        if not negative:
            raise Undecided("the argument of exp is too large")
        self.range_bits = 1 << MAX_ARGUMENT_BITS
        return self.context.zero

    def _log(self, x: Real) -> Real:
        if not x > 0:
            raise Undefined("the logarithm of a number that is not positive")
        return self.context.ln(x)

    def _guarded(self, name: str) -> Callable[..., Real]:
        context = self.context
        function = getattr(context, FUNCTIONS[name].mpmath)
        outside = f"{name} outside its domain"

        def guarded(x: Real, *others: Real) -> Real:
            if context.mag(x) > MAX_ARGUMENT_BITS and context.isfinite(x):
                raise Undecided(f"the argument of {name} is too large")
            try:
                value = self._real(function(x, *others), outside)
            except ValueError:
                raise Undefined(outside) from None
            if name in _SATURATING and context.isfinite(x):
                decay = x * x if name == "erf" else abs(x)
                self.range_bits = max(self.range_bits, 3 * int(decay))
            return self._ranged(value) if name in _GROWING else value

        return guarded

    def _real(self, value: Any, otherwise: str) -> Real:
        if type(value) is not self.context.mpf:
            raise Undefined(otherwise)
        return value

    def _ranged(self, value: Real) -> Real:
        _, mantissa, exponent, length = value._mpf_
        if mantissa and abs(exponent + length) > self.range_bits:
            self.range_bits = abs(exponent + length)
        return value

    def _snapped(self, x: Real) -> Real:
        """`x`, or the whole number that it differs from only by rounding."""
        if self.context.mag(x) > self.bits:
            return x
        nearest = self.context.nint(x)
        return nearest if abs(x - nearest) <= self.epsilon * abs(nearest) else x
