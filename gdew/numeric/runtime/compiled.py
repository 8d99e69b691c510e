"""Helpers of the Numba back end. Numba inlines the small ones, so their loops use SIMD."""

# mypy: allow-untyped-decorators

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numba
import numpy as np

from gdew.numeric.runtime.arrays import _NODES, _WEIGHTS, _absorb_rows
from gdew.numeric.runtime.arrays import _gram_spectrum as _gram_spectrum_jit
from gdew.numeric.runtime.checks import Array, _epochs

_jit = numba.njit(cache=True, error_model="numpy", forceinline=True)


def _copied(state: tuple[Any, ...], dtype: Any) -> list[Any]:
    return [np.array(part, dtype) if np.ndim(part) else part for part in state]


def _are_compiled(*callables: Any) -> bool:
    return all(map(numba.extending.is_jitted, callables))


@_jit
def _answer_jit(value: Any, shape: Any, dtype: Any, complaint: str) -> Any:
    """A flat copy of what a callable returned. Compiled loops do not check bounds."""
    array = np.asarray(value)
    if array.shape != shape:
        raise ValueError(complaint)
    return array.ravel().astype(dtype)


def _passes(n: int, size: int | None, steps: int, seed: int) -> Iterable[Array]:
    """Batches of samples, one a row, a pass over the data at a time."""
    if size is None:
        return [np.broadcast_to(np.arange(n), (steps, n))]
    return _epochs(n, size, steps, _shuffles(n, seed))


def _shuffles(n: int, seed: int) -> Iterator[Array]:
    """The permutations of NumPy's generator, in a third of its time."""
    bits, draws = np.random.default_rng(seed).bit_generator, np.empty(0, np.uint32)
    while True:
        order, last = np.arange(n), n - 1
        while last:
            if not len(draws):
                draws = bits.random_raw(8192).astype("<u8").view("<u4")
            last, used = _swapped_jit(order, last, draws)
            draws = draws[used:]
        yield order


@_jit
def _swapped_jit(order: Array, last: int, draws: Array) -> tuple[int, int]:
    """Fisher and Yates's swaps, from `last` down. Too large a draw swaps nothing."""
    used, mask = 0, 2**32 - 1
    while last and used < len(draws):
        while mask >> 1 >= last:
            mask >>= 1
        while last > mask >> 1 and used < len(draws):
            drawn = draws[used] & mask
            here, there = np.uint64(last), np.uint64(min(drawn, last))
            order[here], order[there] = order[there], order[here]
            last, used = last - int(drawn <= last), used + 1
    return last, used


def _hessian_pays(n: int, d: int, steps: int) -> bool:
    """It costs about as much as 4 + d/16 passes over the data."""
    return n > 4 * d and steps > 4 + d / 16


def _doubling(steps: int) -> Iterator[int]:
    """Runs of steps that grow, as the iterate settles."""
    done = 0
    while done < steps:
        yield (count := min(max(done, 16), steps - done))
        done += count


def _suit_blas(*matrices: Array) -> bool:
    """Whether they are tall, and each is in one piece that the cache can hold."""
    are_tall = all(A.shape[1] < min(64, len(A) / 8) for A in matrices)
    return are_tall and all(A.flags.forc and A.nbytes < 2**25 for A in matrices)


@_jit
def _matvec_jit(A: Array, x: Array) -> Any:
    return A @ np.ascontiguousarray(x)


@_jit
def _vecmat_jit(A: Array, x: Array) -> Any:
    return np.ascontiguousarray(x) @ A


@numba.njit(cache=True, fastmath={"reassoc", "contract"})
def _plus(total: float, term: float) -> float:
    """An addition that may be reordered, unlike all the others."""
    return total + term


@numba.extending.intrinsic
def _larger(typing: Any, a: Any, b: Any) -> Any:
    """max(a, b), or NaN if either is, in a form that lets a loop of them use SIMD."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        real = values[0].type
        kind = numba.core.cgutils.ir.FunctionType(real, [real, real])
        maximum = builder.module.declare_intrinsic("llvm.maximum", [real], kind)
        return builder.call(maximum, values, fastmath=("nsz",))

    return numba.float64(numba.float64, numba.float64), emit


@numba.extending.intrinsic
def _higher(typing: Any, a: Any, b: Any) -> Any:
    """max(a, b) in one instruction, which is either of them if one is NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        greater = builder.fcmp_ordered(">", *values, flags=("nnan", "nsz"))
        return builder.select(greater, *values, flags=("nnan", "nsz"))

    return numba.float64(numba.float64, numba.float64), emit


@_jit
def _smaller(a: float, b: float) -> Any:
    return -_larger(-a, -b)


@numba.extending.intrinsic
def _fetch(typing: Any, address: Any) -> Any:
    """Ask the processor to start loading an address. It reads and changes nothing."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        llvm = numba.core.cgutils
        pointer = builder.inttoptr(values[0], llvm.voidptr_t)
        given = [pointer, *map(llvm.int32_t, (0, 3, 1))]
        kind = llvm.ir.FunctionType(llvm.ir.VoidType(), [part.type for part in given])
        hint = llvm.get_or_insert_function(builder.module, kind, "llvm.prefetch")
        builder.call(hint, given)

    return numba.void(numba.intp), emit


@_jit
def _prefetch_jit(data: Array, batches: Array, row: int, i: int) -> None:
    """Start loading the sample that comes a few places after batches[row, i]."""
    size = batches.shape[1]
    if size < 8:
        row += 8
    else:
        row, i = (row, i + 8) if i + 8 < size else (row + 1, i + 8 - size)
    # A full batch is read in order, and short rows then arrive by themselves.
    if row < len(batches) and (batches.strides[0] or data.strides[0] > 512):
        address = np.intp(data.ctypes.data) + batches[row, i] * data.strides[0]
        for offset in range(0, min(data.strides[0], 8192) + 56, 64):
            _fetch(address + offset)


_TAYLOR = tuple(1 / math.factorial(n) for n in range(13, 1, -1))


@numba.njit(cache=True, fastmath={"contract"}, forceinline=True)
def _exp_jit(x: float) -> Any:
    """eˣ = 2ᵏeʳ to within an ulp, with no branch and no call."""
    x = -746.0 if x < -746 else 710.0 if x > 710 else x
    rounder = 1.5 * 2.0**52
    rounded = np.float64(x * 1.4426950408889634 + rounder)
    k = rounded - rounder
    r = x - k * 0.6931471803691238 - k * 1.9082149292705877e-10
    odd = even = 0.0  # Two short chains finish sooner than one long one.
    for n in range(0, len(_TAYLOR), 2):
        odd, even = odd * (r * r) + _TAYLOR[n], even * (r * r) + _TAYLOR[n + 1]
    series = odd * r + even
    # Scale in two halves, so that a result at either end of the range is right.
    power = rounded.view(np.int64) - np.float64(rounder).view(np.int64)
    low = np.int64(((power >> 1) + 1023) << 52).view(np.float64)
    high = np.int64((power - (power >> 1) + 1023) << 52).view(np.float64)
    return (1 + (r + r * r * series)) * low * high


_ARTANH = tuple(2 / n for n in range(21, 1, -2))


@numba.njit(cache=True, error_model="numpy", fastmath={"contract"}, forceinline=True)
def _log_jit(x: float) -> Any:
    """log 2ᵏ(1 + f) to within an ulp, by the series of artanh, with no branch."""
    is_small = x < 1e-300
    bits = np.float64(x * 2.0**100 if is_small else x * 1.0).view(np.int64)
    power = (bits - 0x3FE6A09E667F3BCD) >> 52  # That is √½.
    f = np.int64(bits - (power << 52)).view(np.float64) - 1
    k, s, half = power - (100.0 if is_small else 0.0), f / (2 + f), f * f / 2
    series = 0.0
    for coefficient in _ARTANH:
        series = (series + coefficient) * (s * s)
    value = f - (half - (s * (half + series) + k * 1.9082149292705877e-10))
    edge = -np.inf if x == 0 else np.nan if x < 0 else x
    return k * 0.6931471803691238 + value if 0 < x < np.inf else edge


@_jit
def _clip_jit(x: float, low: float, high: float) -> Any:
    return np.minimum(np.maximum(x, low), high)


@_jit
def _level_jit(values: Array, mass: float) -> Any:
    """The c with Σ max(values − c, 0) = mass, by dropping those below ever higher bounds."""
    top = -np.inf
    for i in range(len(values)):
        top = _larger(top, values[i])
    if not np.isfinite(top):
        return np.nan
    kept, source, level = np.empty(len(values), values.dtype), values, top - mass
    while True:
        count, total = 0, 0.0
        for i in range(len(source)):
            kept[np.uint64(count)] = source[i]
            count += source[i] >= level
        for i in range(count):
            total = _plus(total, kept[i])
        if not (total - mass) / count > level:
            return level
        source, level = kept[:count], (total - mass) / count


@_jit
def _step_jit(x: float) -> float:
    return 1.0 if x > 0 else 0.0 if x <= 0 else np.nan


@_jit
def _expit_jit(x: float) -> Any:
    small = _exp_jit(-abs(x))
    return (1.0 if x >= 0 else small) / (1 + small)


@_jit
def _hypot_jit(a: float, b: float) -> Any:
    """√(a² + b²), scaled by a power of 2 if the squares would be out of range."""
    size = np.float64(abs(a)) + abs(b)
    down = 2.0**-600 if size > 1e150 else 2.0**600 if size < 1e-150 else 1.0
    up = 2.0**600 if size > 1e150 else 2.0**-600 if size < 1e-150 else 1.0
    return np.sqrt((a * down) ** 2 + (b * down) ** 2) * up


@_jit
def _one_minus_power_jit(base: float, exponent: float) -> Any:
    if base == 0:
        return 1.0 - base**exponent
    log = exponent * np.log(base)
    return 1.0 if log < -40 else -np.expm1(log)


@_jit
def _xlogy_jit(x: float, y: float) -> Any:
    return 0.0 if x == 0 and not np.isnan(y) else x * np.log(y)


@_jit
def _xlog1py_jit(x: float, y: float) -> Any:
    return 0.0 if x == 0 and not np.isnan(y) else x * np.log1p(y)


@_jit
def _rel_entr_jit(x: float, y: float) -> Any:
    return 0.0 if x == 0 and not np.isnan(y) else x * np.log(x / y)


@_jit
def _gammasgn_jit(x: float) -> float:
    return -1.0 if x < 0 and np.floor(x) % 2 else 1.0


@_jit
def _log_gamma_ratio_jit(a: float, b: float, gap: float) -> Any:
    """log |Γ(a)/Γ(b)| for a − b = gap, by Stirling's series where both are large."""
    if not (b > 200 and abs(gap) < b / 2):
        return math.lgamma(a) - math.lgamma(b)
    series = (1 / a - 1 / b) / 12 - (a**-3.0 - b**-3.0) / 360
    return (b - 0.5) * np.log1p(gap / b) + gap * (np.log(a) - 1) + series


@_jit
def _log_binomial_jit(n: float, k: float) -> Any:
    """log |n choose k|."""
    n = k - n - 1.0 if n < 0 <= k and k % 1 == 0 else n
    k = np.minimum(k, n - k)
    return _log_gamma_ratio_jit(n + 1, n - k + 1, k) - math.lgamma(k + 1)


@_jit
def _binomial_jit(n: float, k: float) -> Any:
    sign = _gammasgn_jit(n + 1) * _gammasgn_jit(k + 1) * _gammasgn_jit(n - k + 1)
    if n < 0 <= k and k % 1 == 0:  # Γ has poles at the negative whole numbers.
        sign = -1.0 if k % 2 else 1.0
    value = sign * np.exp(_log_binomial_jit(n, k))
    return np.rint(value) if n % 1 == k % 1 == 0 else value


@_jit
def _times_exp_jit(weight: float, exponent: float) -> Any:
    """weight · exp(exponent), even where the second overflows by itself."""
    if exponent < 80:
        return weight * _exp_jit(exponent)
    return np.sign(weight) * _exp_jit(np.minimum(exponent, 1e30) + np.log(abs(weight)))


@_jit
def _unit_jit(length: float) -> Any:
    """What to measure a vector in: its length, unless 1 will do."""
    return length if 0 < length < 1e-6 or 1e6 < length < np.inf else 1.0


@_jit
def _in_units_jit(x: float, unit: float) -> Any:
    return x if unit == 1 else x / unit


@_jit
def _digamma_jit(x: float) -> Any:
    total = -np.pi / np.tan(np.pi * x) if x < 0 else 0.0
    y = 1.0 - x if x < 0 else 1.0 * x
    while y < 20:
        total, y = total - 1 / y, y + 1
    s = 1 / y**2
    series = 1 / 12 - s * (1 / 120 - s * (1 / 252 - s * (1 / 240 - s / 132)))
    return total + np.log(y) - 0.5 / y - s * series


@_jit
def _erfcx_jit(x: float) -> Any:
    """exp(x²) erfc(x), by a continued fraction where x is large."""
    if x < 3 or np.isnan(x):
        return np.exp(x * x) * math.erfc(x)
    tail = x
    for n in range(6 + int(300 / (x * x)), 0, -1):
        tail = x + n / 2 / tail
    return 1 / (np.sqrt(np.pi) * tail)


@_jit
def _log_tail_jit(z: float) -> Any:
    """log(erfc(z)/2)."""
    if z < 0:
        return np.log1p(-math.erfc(-z) / 2)
    return np.log(_erfcx_jit(z) / 2) - z * z


@_jit
def _log_integral_jit(a: float, b: float) -> Any:
    """log ∫₀¹ exp(a s − b s²) ds, for b ≥ 0."""
    if b < 0:
        raise ValueError("expected an integrand whose logarithm is concave")
    # Reflect s, so that the integrand is largest in the left half.
    level, a = np.maximum(a - b, 0.0), np.minimum(a, 2 * b - a)
    root = np.sqrt(max(b, 1e-200))
    left = -a / (2 * root)
    scale = np.sqrt(np.pi) / 2 / root
    if left < 0:
        area = math.erf(left + root) - math.erf(left)
        return level + left**2 + np.log(scale * area)
    if b - a >= 0.5:
        area = _erfcx_jit(left) - np.exp(a - b) * _erfcx_jit(left + root)
        return level + np.log(scale * area)
    area = 0.0  # Here the two terms would cancel, so use quadrature.
    for n in range(len(_NODES)):
        area += _WEIGHTS[n] * np.exp(_NODES[n] * (a - b * _NODES[n]))
    return level + np.log(area)


@_jit
def _square_jit(x: float) -> Any:
    return np.float64(x) * x


@_jit
def _norm_jit(x: Array, squares: float) -> Any:
    """The length, even where the sum of the `squares` is out of range."""
    if 1e-290 < squares < np.inf:
        return np.sqrt(squares)
    length = 0.0
    for entry in x.flat:
        length = math.hypot(length, entry)
    return length


@_jit
def _length_jit(x: Array) -> Any:
    return np.float64(np.linalg.norm(x.ravel()))


@_jit
def _least_pivot_jit(R: Array) -> Any:
    return np.abs(np.diag(R)).min()


@_jit
def _eigh_jit(A: Array) -> Any:
    return np.linalg.eigh(A)


@_jit
def _matmul_jit(A: Array, B: Array) -> Any:
    return np.ascontiguousarray(A) @ np.ascontiguousarray(B)


@_jit
def _rank_jit(A: Array) -> Any:
    """The rank, whatever the units of the columns, or of the rows if fewer."""
    tall = A.copy() if A.shape[0] >= A.shape[1] else A.T.copy()
    for j in range(tall.shape[1]):
        tall[:, j] /= np.abs(tall[:, j]).max() or 1.0
    return np.linalg.matrix_rank(tall)


@_jit
def _absorb_jit(R: Array, row: Array) -> tuple[Array, Array]:
    """The triangular S with SᵀS = RᵀR + row rowᵀ, by rotations, and S⁻ᵀ row."""
    S, whitened = R.copy(), row.copy()
    _rotate_in_jit(S, whitened, 0)
    return S, whitened


@_jit
def _rotate_in_jit(S: Array, rest: Array, first: int) -> None:
    """The same in place, for a row that is 0 before `first`. It becomes S⁻ᵀ row."""
    cosines = 1.0
    for i in range(first, len(rest)):
        length = _hypot_jit(S[i, i], rest[i])
        cosine, sine = S[i, i] / length, rest[i] / length
        upper, lower = S[i, i:], rest[i:]
        for j in range(len(upper)):
            above, below = upper[j], lower[j]
            upper[j] = cosine * above + sine * below
            lower[j] = cosine * below - sine * above
        rest[i], cosines = cosines * sine, cosines * cosine


@_jit
def _absorb_rows_jit(R: Array, rows: Array) -> Array:
    """The triangular S with SᵀS = RᵀR + rowsᵀ rows."""
    S = R.copy()
    if rows.size > 1000:  # LAPACK's blocks then repay the call to Python.
        with numba.objmode():
            np.copyto(S, _absorb_rows(R, rows))
        return S
    for i in range(len(rows)):
        _rotate_in_jit(S, rows[i].copy(), 0)
    return S


@_jit
def _back_substitute_jit(R: Array, y: Array) -> Array:
    """R⁻¹y for an upper triangular R."""
    x = y.copy()
    for i in range(len(x) - 1, -1, -1):
        known, row, total = x[i + 1 :], R[i, i + 1 :], 0.0
        for j in range(len(known)):
            total = _plus(total, row[j] * known[j])
        x[i] = (x[i] - total) / R[i, i]
    return x


@_jit
def _forward_substitute_jit(R: Array, b: Array) -> Any:
    """R⁻ᵀb for an upper triangular R."""
    return _back_substitute_jit(R.T[::-1, ::-1], b[::-1])[::-1].copy()


@_jit
def _ridged_jit(R: Array, y: Array, ridge: float) -> tuple[Array, Array]:
    """The triangular S with SᵀS = RᵀR + ridge I, and S⁻ᵀRᵀy, by rotations."""
    d = len(y)
    S, rest = np.empty((d + 1, d + 1), R.dtype), np.empty(d + 1, R.dtype)
    for i in range(d):
        for j in range(i, d):
            S[i, j] = R[i, j]
        S[i, d] = y[i]
    S[d, d] = 1
    for i in range(d - 1 if ridge else -1, -1, -1):
        rest[i:] = 0
        rest[i] = np.sqrt(ridge)
        _rotate_in_jit(S, rest, i)
    return S[:d, :d], S[:d, d]


@_jit
def _root_power_jit(R: Array, y: Array, exponent: float) -> Any:
    """(RᵀR)^exponent Rᵀy, from the singular values of R unless eigenvalues will do."""
    squares, vectors, is_safe = _gram_spectrum_jit(np.ascontiguousarray(R), 1e3)
    if is_safe:
        scaled = squares**exponent * _matmul_jit(_matmul_jit(y, R), vectors)
        return _matmul_jit(vectors, scaled.astype(R.dtype))
    U, values, Vt = np.linalg.svd(R)
    rotated = values ** (2 * exponent + 1) * _matmul_jit(y, U)
    return _matmul_jit(rotated.astype(R.dtype), Vt)


@_jit
def _definite_solve_jit(A: Array, b: Array) -> Any:
    """A⁻¹b by Cholesky's method, which also shows whether A is positive definite."""
    if np.abs(A - A.T).max() > 1e-5 * np.abs(A).max():
        raise ValueError("expected a symmetric and positive definite matrix")
    R = np.linalg.cholesky(A).T
    return _back_substitute_jit(R, _forward_substitute_jit(R, b))
