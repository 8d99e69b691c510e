"""Numbers that are NumPy arrays, with one entry for each point. Where there is no value, NaN."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from importlib import import_module
from typing import Any

import numpy as np
from mpmath import MPContext

from gdew.limits import spend
from gdew.notation.functions import FUNCTIONS
from gdew.oracle.arithmetic import Arithmetic
from gdew.oracle.arrays import Matrix, NumericValue, Real, RealVector, flat
from gdew.oracle.failures import Undefined

FloatArray = np.ndarray[Any, Any]

_ENTRIES_A_UNIT = 400
_BISECTIONS = 56
_SINGULAR = 1e-12
_CONTEXT = MPContext()
"""One serves all, since no float is computed in it. Making one takes longer than a short search."""


class FloatArithmetic(Arithmetic):
    """The points run along the last axis. A method that probes puts an axis of its own in front."""

    def __init__(self) -> None:
        super().__init__(15, _CONTEXT)
        self.axes = [1]
        self.twin: Any = False
        """The points at which methods take other steps, so that their errors show."""

    def reset(self, digits: int) -> None:
        super().reset(digits)
        self.is_kept: Any = True
        """The points at which every index had the value that was taken for it."""

    def spend(self, operations: int) -> None:
        entries = reduce(operator.mul, self.axes)
        spend(operations + operations * entries // _ENTRIES_A_UNIT)

    @contextmanager
    def probing(self, probes: Any) -> Iterator[FloatArray]:
        """The rows of `probes`, each along a new axis."""
        probes = np.asarray(probes)
        spread = probes.reshape(probes.shape + (1,) * len(self.axes))
        self.axes.append(probes.shape[-1])
        try:
            yield spread
        finally:
            self.axes.pop()

    def probed(self, values: RealVector) -> FloatArray:
        """Results as one array, whose second axis is that of the probes in force."""
        probes = np.empty((self.axes[-1],) + (1,) * (len(self.axes) - 1))
        return np.stack(np.broadcast_arrays(probes, *values)[1:])

    def number(self, value: Any) -> Real:
        return value if isinstance(value, np.ndarray | np.generic) else np.float64(value)

    def total(self, terms: Sequence[Real]) -> Real:
        return reduce(operator.add, terms)

    def dot(self, left: Sequence[Real], right: Sequence[Real]) -> Real:
        self.spend(2 * len(left))
        return self.total([x * y for x, y in zip(left, right, strict=True)])

    def checked_power(self, base: Real, exponent: Real) -> Real:
        return base**exponent

    def where(self, test: Any, value: Real, otherwise: Real) -> Real:
        return np.choose(test, (otherwise, value))

    def largest(self, value: NumericValue) -> Real:
        return reduce(np.maximum, map(np.abs, flat(value)))

    def difference(self, a: Real, b: Real) -> tuple[Real, Real]:
        return (a - b).real, np.maximum(abs(a), abs(b))

    def whole(self, value: Real) -> int:
        if np.ndim(value):
            value = self._commonest(value.real)
        if not abs(value) < 2**53 or abs(value - round(value)) > 1e-9:
            raise Undefined("an index or a limit is not a whole number")
        return round(float(value))

    def _commonest(self, indices: FloatArray) -> Real:
        """An index has one value at all points, so those where it would have another are lost."""
        self.spend(20)
        whole = indices[np.abs(indices - np.round(indices)) <= 1e-9]
        values, counts = np.unique(np.round(whole), return_counts=True)
        commonest = values[counts.argmax()] if whole.size else np.nan
        agrees = np.abs(indices - commonest) <= 1e-9
        self.is_kept = self.is_kept & agrees.reshape(-1, agrees.shape[-1]).all(axis=0)
        return commonest

    def function(self, name: str) -> Callable[..., Real]:
        """These also take the tiny imaginary parts that carry derivatives."""
        special: dict[str, Callable[..., Real]] = {
            "abs": lambda x: x * np.sign(x.real),
            "step": lambda x: np.heaviside(x.real, 0),
            "sign": lambda x: np.sign(x.real),
            "floor": lambda x: np.floor(x.real),
            "ceil": lambda x: np.ceil(x.real),
        }
        module, _, function = FUNCTIONS[name].numpy.partition(".")
        library = import_module("scipy.special") if module == "special" else np
        return special.get(name) or getattr(library, function)

    def root_of(self, function: Callable[[Real], Real], lower: Real, upper: Real) -> Real:
        lower, upper = (np.where(np.isinf(end), 1e3 * np.sign(end), end) for end in (lower, upper))
        rise = function(upper) - function(lower)
        for _ in range(_BISECTIONS):
            middle = (lower + upper) / 2
            is_past = function(middle) * rise >= 0
            lower, upper = np.where(is_past, lower, middle), np.where(is_past, middle, upper)
        return np.where(np.isnan(rise), np.nan, upper)

    def inverse(self, matrix: Matrix) -> Matrix:
        return self._on_stack(_inverse, matrix)  # type: ignore[no-any-return]

    def matrix_power(self, matrix: Matrix, exponent: Real) -> Matrix:
        def power(stack: FloatArray) -> FloatArray:
            if not np.ndim(exponent) and exponent == round(exponent):
                base = _inverse(stack) if exponent < 0 else stack
                return np.linalg.matrix_power(base, abs(int(exponent)))
            return _on_eigenvalues(lambda x: x ** np.asarray(exponent)[..., None], stack)

        return self._on_stack(power, matrix)  # type: ignore[no-any-return]

    def matrix_function(self, name: str) -> Callable[[Matrix], NumericValue]:
        functions: dict[str, Callable[[FloatArray], Any]] = {
            "det": np.linalg.det,
            "adj": lambda stack: np.linalg.det(stack)[..., None, None] * _inverse(stack),
            "rank": np.linalg.matrix_rank,
            "eigmax": lambda stack: np.linalg.eigvalsh(stack)[..., -1],
            "eigmin": lambda stack: np.linalg.eigvalsh(stack)[..., 0],
            "spectral": lambda stack: np.linalg.svdvals(stack)[..., 0],
            "nuclear": lambda stack: np.linalg.svdvals(stack).sum(axis=-1),
            "polar": _polar_factor,
            "expm": _exponential,
            "logm": partial(_on_eigenvalues, np.log),
            "eigproj": partial(_on_eigenvalues, _shared_by_largest),
            "psd": partial(_on_eigenvalues, partial(np.maximum, 0)),
            "pinv": partial(np.linalg.pinv, rcond=_SINGULAR),
        }
        return partial(self._on_stack, functions[name])

    def _on_stack(self, function: Callable[[FloatArray], Any], matrix: Matrix) -> NumericValue:
        """LAPACK refuses a whole stack for one bad matrix, so those are set aside."""
        rows, columns = len(matrix), len(matrix[0])
        self.spend(30 + rows * columns * (30 + columns))
        entries = np.stack(np.broadcast_arrays(*flat(matrix)), axis=-1)
        stack = entries.reshape(*entries.shape[:-1], rows, columns)
        spoilt = np.where(np.abs(entries).max(axis=-1) < 1e100, 0, np.nan)
        result = function(np.where(spoilt[..., None, None] == 0, stack, np.eye(rows, columns)))
        if np.ndim(result) < stack.ndim:
            return result + spoilt
        return [[x + spoilt for x in row] for row in np.moveaxis(result, (-2, -1), (0, 1))]


def lean(array: FloatArray) -> FloatArray:
    """`array` without the axes of outer probes on which it does not depend."""
    while array.ndim and len(array) == 1:
        array = array[0]
    return array


def _inverse(stack: FloatArray) -> FloatArray:
    volume = np.prod(np.linalg.norm(stack, axis=-1), axis=-1)
    regular = (np.abs(np.linalg.det(stack)) > _SINGULAR * volume)[..., None, None]
    return np.where(
        regular, np.linalg.inv(np.where(regular, stack, np.eye(stack.shape[-1]))), np.nan
    )


def _on_eigenvalues(function: Callable[[FloatArray], FloatArray], stack: FloatArray) -> FloatArray:
    values, vectors = np.linalg.eigh(stack)
    return np.asarray((vectors * function(values)[..., None, :]) @ vectors.mT)


def _exponential(stack: FloatArray) -> FloatArray:
    """SciPy takes the matrices one by one, which is far slower than a stack of eigensystems."""
    size = np.abs(stack).max(axis=(-2, -1), keepdims=True)
    if np.all(np.abs(stack - stack.mT) <= _SINGULAR * size):
        return _on_eigenvalues(np.exp, stack)
    return np.asarray(import_module("scipy.linalg").expm(stack))


def _polar_factor(stack: FloatArray) -> FloatArray:
    left, values, right = np.linalg.svd(stack, full_matrices=False)
    kept = values > _SINGULAR * values[..., :1]
    return np.asarray(np.where(kept[..., None, :], left, 0) @ right)


def _shared_by_largest(values: FloatArray) -> FloatArray:
    rounding = _SINGULAR * np.abs(values).max(axis=-1, keepdims=True)
    is_top = values >= values[..., -1:] - rounding
    return np.asarray(is_top / is_top.sum(axis=-1, keepdims=True))
