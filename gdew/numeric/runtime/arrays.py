"""Helpers of the NumPy back end."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import linalg, special

from gdew.numeric.runtime.checks import Array, _rank, _require, _symmetric


@np.errstate(divide="ignore")
def _log(weights: Any) -> Any:
    """The logarithm, with −∞ for a weight of 0."""
    return np.log(weights)


def _divide(a: float, b: float) -> float:
    """a / b, which is infinite or NaN where Python would raise."""
    return a / b if b else float(np.divide(a, b))


def _power(a: float, b: float) -> float:
    """a ** b, which is infinite or NaN where Python would raise or turn complex."""
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        return float(np.power(float(a), b))


def _one_minus_power(base: Any, exponent: Any) -> Any:
    """1 − base^exponent, accurate when the power is near 1."""
    if isinstance(base, np.ndarray) or base == 0:
        return 1 - base**exponent
    log = exponent * math.log(base)
    if isinstance(log, float) and log < 700:
        return -math.expm1(log)
    gap = -np.expm1(log)
    return gap if np.ndim(gap) else float(gap)


def _binomial(n: Any, k: Any) -> Any:
    """n choose k, also for a negative whole n, where SciPy's gives NaN."""
    reflected = np.where(k % 2, -1, 1) * special.binom(k - n - 1, k)
    return np.where((n < 0) & (k >= 0) & (k % 1 == 0), reflected, special.binom(n, k))


@np.errstate(all="ignore")
def _log_gamma_ratio(a: Any, b: Any, gap: Any) -> Any:
    """log |Γ(a)/Γ(b)| for a − b = gap, by Stirling's series where both are large."""
    a, b = np.float64(a), np.float64(b)
    series = (1 / a - 1 / b) / 12 - (a**-3 - b**-3) / 360
    far = (b - 0.5) * np.log1p(gap / b) + gap * (np.log(a) - 1) + series
    is_far = (b > 200) & (np.abs(gap) < b / 2)
    return np.where(is_far, far, special.gammaln(a) - special.gammaln(b))


@np.errstate(all="ignore")
def _log_binomial(n: Any, k: Any) -> Any:
    """log |n choose k|."""
    n = np.where((n < 0) & (k >= 0) & (k % 1 == 0), k - n - 1, n).astype(float)
    k = np.minimum(k, n - k)
    return _log_gamma_ratio(n + 1, n - k + 1, k) - special.gammaln(k + 1)


def _log_tail(z: Any) -> Any:
    """log(erfc(z)/2)."""
    return special.log_ndtr(-math.sqrt(2) * z)


def _times_exp(weight: Any, exponent: Any) -> Any:
    """weight · exp(exponent), even where the second overflows by itself."""
    if np.all(exponent < 80):
        return weight * np.exp(exponent)
    return np.sign(weight) * np.exp(np.minimum(exponent, 1e30) + _log(np.abs(weight)))


def _unit(length: Any) -> Any:
    """What to measure a vector in: its length, unless 1 will do."""
    if np.ndim(length) == 0 and 1e-6 < length < 1e6:
        return length / length
    return np.where((length > 0) & (length < np.inf), length, 1)


def _in_units(x: Any, unit: Any) -> Any:
    return x if np.ndim(unit) == 0 and unit == 1 else x / unit


def _peak(x: Array) -> Any:
    """The largest entry of a vector, or its NaN. `max` takes longer to start."""
    return x[x.argmax()]


def _above(x: Array, floor: Any) -> Any:
    """A vector, with NaN for each entry that is not above `floor`."""
    return x if x[x.argmin()] > floor else np.where(x > floor, x, np.nan)


def _length(x: Array) -> Any:
    """The Euclidean length of all the entries, by BLAS, which does not overflow."""
    nrm2 = linalg.blas.snrm2 if x.itemsize == 4 else linalg.blas.dnrm2
    return nrm2(x.ravel("K"))


def _norm(x: Array) -> Any:
    """The length along the last axis, even where its square is out of range."""
    if x.ndim == 1 and 1e-30 < (square := np.vdot(x, x)) < np.inf:
        return np.sqrt(square)
    with np.errstate(over="ignore"):
        squares = np.vecdot(x, x)
    safe = (squares > 1e-30) & (squares < np.inf)
    return np.sqrt(squares) if safe.all() else np.hypot.reduce(x, axis=-1)


def _log_integral(a: Any, b: Any) -> Any:
    """log ∫₀¹ exp(a s − b s²) ds, for b ≥ 0."""
    is_double = isinstance(b, (np.ndarray, np.float64)) and b.itemsize == 8
    if is_double and b.size and b.flat[b.argmin()] >= 0.25:
        # Unless far out in a tail, the two areas then neither cancel nor underflow.
        root = np.sqrt(b)
        peak = a / (root + root)
        near = np.maximum(-peak, peak - root)
        if near.size and _peak(near.ravel()) < 10:
            area = (special.erfc(near) - special.erfc(near + root)) / root
            return peak * peak + np.log(np.pi**0.5 / 2 * area)
    dtype = np.result_type(a, b, 1.0)
    a, b = np.broadcast_arrays(np.float64(a), np.float64(b))
    if np.any(b < 0):
        raise ValueError("expected an integrand whose logarithm is concave")
    # Reflect s, so that the integrand is largest in the left half.
    level, a = np.maximum(a - b, 0), np.minimum(a, 2 * b - a)
    root = np.sqrt(np.maximum(b, 1e-200))
    left = -a / (2 * root)
    right = left + root
    peak = np.minimum(left, 0)
    inside = special.erf(right) - special.erf(peak)
    outside = special.erfcx(left - peak) - np.exp(a - b) * special.erfcx(right)
    area = np.asarray(np.where(left < 0, inside, outside) * (np.pi**0.5 / 2) / root)
    flat = (left >= 0) & (b - a < 0.5)  # Here the two terms cancel, so use quadrature.
    if flat.any():
        exponents = np.outer(a[flat], _NODES) - np.outer(b[flat], _NODES**2)
        area[flat] = np.exp(exponents) @ _WEIGHTS
    return (level + peak**2 + np.log(area)).astype(dtype)


_LEGENDRE = np.polynomial.legendre.leggauss(10)
_NODES = (_LEGENDRE[0] + 1) / 2
_WEIGHTS = _LEGENDRE[1] / 2


def _centred_sum(rows: Array, sign: int) -> Any:
    """sign times the sum of the rows, less a constant that would drown the rest."""
    total = (sign * rows.sum(axis=0)).astype(rows.dtype)
    if abs(total.max()) > 1e3 * np.ptp(total):
        total[:] = sign * (rows - rows[:, total.argmax(), None]).sum(axis=0)
    return total - total.max()


def _recentred(old: Array, change: Array) -> Any:
    """old + change less its maximum, without losing old beside a huge change."""
    total = old + change
    peak = _peak(total)
    if abs(peak) > 16:
        total = old + (change - peak)
        peak = _peak(total)
    total -= peak
    return total


def _solve(A: Array, b: Array) -> Any:
    """A⁻¹b for stacks of matrices and vectors."""
    return np.linalg.solve(A, b[..., None])[..., 0]


def _small_solve(A: Array, b: Array) -> Any:
    """np.linalg.solve, whose wrapper takes longer than LAPACK does for a small A."""
    if 0 < len(A) < 32 and A.dtype == b.dtype == np.float64:
        _, _, x, failed = linalg.lapack.dgesv(A, b)
        if not failed:
            return x
    return np.linalg.solve(A, b)


def _eigh(A: Array) -> Any:
    """np.linalg.eigh, whose wrapper takes long beside LAPACK for a small A."""
    if 0 < len(A) < 32 and A.dtype == np.float64:
        values, vectors, failed = linalg.lapack.dsyevd(A, 1, 1)
        if not failed:
            return values, vectors
    return np.linalg.eigh(A)


def _definite_solve(A: Array, b: Array) -> Any:
    """A⁻¹b by Cholesky's method, which also shows whether A is positive definite."""
    factorise, solve = linalg.get_lapack_funcs(("potrf", "potrs"), (A, b))
    factor, failed = factorise(A.T, clean=False)
    _require(not failed and _symmetric(A), "a symmetric and positive definite matrix")
    return solve(factor, b)[0]


def _least_squares(X: Array, y: Array, ridge: float = 0.0) -> Any:
    """(XᵀX + ridge I)⁻¹Xᵀy, by QR unless the normal equations are well conditioned."""
    d = X.shape[1]
    eye = np.eye(d, dtype=X.dtype)
    with np.errstate(over="ignore"):
        gram = X.T @ X + float(ridge) * eye
    if np.isfinite(gram).all() and np.linalg.eigvalsh(gram)[0] > 1e-2 * gram.max():
        return np.linalg.solve(gram, X.T @ y)
    both = np.column_stack([X, y])
    penalty = math.sqrt(ridge) * np.eye(d, both.shape[1], dtype=X.dtype)
    R = np.asarray(np.linalg.qr(np.vstack([both, penalty]), mode="r"))[:d]
    if _rank(R[:, :d]) < d:
        raise ValueError("expected a matrix whose columns are independent")
    return np.linalg.solve(R[:, :d], R[:, d:]).reshape(d, *y.shape[1:])


def _log_det(A: Array) -> Any:
    sign, size = np.linalg.slogdet(A)
    return size + np.log(sign)


def _matrix_power(A: Array, exponent: float) -> Any:
    if exponent % 1 == 0:
        return np.linalg.matrix_power(A.copy(), int(exponent)).copy()
    if np.abs(A - A.T).max() > 1e-5 * np.abs(A).max():
        raise ValueError("expected a symmetric matrix under a fractional power")
    values, vectors = np.linalg.eigh(A)
    rounded = values > -1e-6 * values[-1]
    powers = np.where(rounded, np.maximum(values, 0), values) ** exponent
    return (vectors * powers).astype(A.dtype) @ np.ascontiguousarray(vectors.T)


def _is_skewed(A: Array) -> Any:
    """Whether A differs from its transpose by more than rounding."""
    if not np.count_nonzero(A != A.T):
        return False
    return np.abs(A - A.T).max() > 8 * np.finfo(A.dtype).eps * np.abs(A).max()


def _expm(A: Array) -> Any:
    """By eigenvalues, or by Taylor's series for a fraction of A, squared back."""
    if not _is_skewed(A):
        values, vectors = np.linalg.eigh(A)
        E = (vectors * np.exp(values)) @ np.ascontiguousarray(vectors.T)
        return np.ascontiguousarray(((E + E.T) / 2).astype(A.dtype))
    squarings = max(0, math.frexp(np.abs(A).sum(axis=0).max())[1])
    small = np.ascontiguousarray(A).astype(np.float64) / 2.0**squarings
    total = np.eye(len(A))
    for order in range(18, 0, -1):
        total = np.eye(len(A)) + small @ total / order
    for _ in range(squarings):
        total = total @ total
    return total.astype(A.dtype)


def _expm_shift(A: Array) -> Any:
    """A c for which expm(A − cI) stays in range."""
    if np.abs(A - A.T).max() <= 1e-5 * np.abs(A).max():
        return np.linalg.eigvalsh(A)[-1]
    return np.diag(A).max()


def _shifted_expm(A: Array) -> Any:
    """expm(A − cI) for that c. The largest eigenvalue must cancel exactly."""
    if _is_skewed(A):
        shifted, shift = A.copy(), _expm_shift(A)
        for i in range(len(A)):
            shifted[i, i] -= shift
        return _expm(shifted)
    values, vectors = _eigh(A)
    half = vectors * np.exp((values - values[-1]) / 2).astype(A.dtype)
    return np.ascontiguousarray(half.dot(half.T))


def _logm(A: Array) -> Any:
    values, vectors = np.linalg.eigh(A)
    if np.abs(A - A.T).max() > 1e-5 * np.abs(A).max() or values[0] <= 0:
        raise ValueError("expected a symmetric and positive definite matrix under logm")
    L = (vectors * np.log(values)) @ np.ascontiguousarray(vectors.T)
    return ((L + L.T) / 2).astype(A.dtype)


def _psd(A: Array) -> Any:
    """A with 0 for its negative eigenvalues."""
    if np.abs(A - A.T).max() > 1e-5 * np.abs(A).max():
        raise ValueError("expected a symmetric matrix under psd")
    values, vectors = np.linalg.eigh(A)
    P = (vectors * np.maximum(values, 0)).astype(A.dtype) @ vectors.T.copy()
    return ((P + P.T) / 2).astype(A.dtype)


def _eigproj(A: Array) -> Any:
    """The mean of vvᵀ over the eigenvectors whose eigenvalue is largest."""
    if np.abs(A - A.T).max() > 1e-5 * np.abs(A).max():
        raise ValueError("expected a symmetric matrix under eigproj")
    values, vectors = np.linalg.eigh(A)
    rounding = 4 * len(A) * np.finfo(A.dtype).eps * np.abs(values).max()
    count = np.sum(values >= values[-1] - rounding)
    top = np.ascontiguousarray(vectors[:, len(A) - count :])
    return (top @ top.T / count).astype(A.dtype)


def _polar(A: Array) -> Any:
    """UVᵀ, for A = UΣVᵀ without the singular values that are only rounding."""
    U, values, Vt = np.linalg.svd(A, full_matrices=False)
    rank = np.sum(values > max(A.shape) * np.finfo(A.dtype).eps * values[0])
    return np.ascontiguousarray(U[:, :rank]) @ np.ascontiguousarray(Vt[:rank])


def _adj(A: Array) -> Any:
    """The adjugate, from the singular values, so that A need have no inverse."""
    U, values, Vt = np.linalg.svd(A)
    others = np.ones_like(values)
    for i in range(len(values)):
        others[i] = values[:i].prod() * values[i + 1 :].prod()
    return (np.linalg.det(U @ Vt) * ((U * others) @ Vt).T).astype(A.dtype)


def _nuclear(A: Array) -> Any:
    return np.linalg.svd(A, full_matrices=False)[1].sum()


def _spread(x: Array, shape: tuple[int, ...]) -> Array:
    """np.broadcast_to, which is slow even where it has nothing to do."""
    return x if x.shape == shape else np.broadcast_to(x, shape)


# SciPy's wrapper for stacks takes longer than a small update.
_qr_insert = getattr(linalg.qr_insert, "__wrapped__", linalg.qr_insert)


@functools.lru_cache(maxsize=2)
def _identity(d: int, dtype: Any) -> Array:
    return np.eye(d, dtype=dtype, order="F")


def _absorb(R: Array, row: Array) -> tuple[Array, Array]:
    """The triangular S with SᵀS = RᵀR + row rowᵀ, by rotations, and S⁻ᵀ row."""
    d, row = R.shape[-1], row.astype(R.dtype, copy=False)
    eye = _identity(d, R.dtype)
    if R.ndim == 2:
        Q, taller = _qr_insert(eye, R, row, d, check_finite=False)
        return taller[:d], Q[d, :d]
    S, whitened = np.empty(R.shape, R.dtype), np.empty(R.shape[:-1], R.dtype)
    row = _spread(row, whitened.shape)
    for at in itertools.product(*map(range, R.shape[:-2])):
        Q, taller = _qr_insert(eye, R[at], row[at], d, check_finite=False)
        S[at], whitened[at] = taller[:d], Q[d, :d]
    return S, whitened


def _least_pivot(R: Array) -> Any:
    pivots = np.abs(R.diagonal())
    return pivots[pivots.argmin()]


def _absorb_rows(R: Array, rows: Array, triangular: int = 0) -> Any:
    """The triangular S with SᵀS = RᵀR + rowsᵀ rows.

    The last `triangular` rows must be upper triangular themselves.
    """
    if _peak(np.abs(rows).ravel("K")) < 1e3 * _least_pivot(R):
        # Reflections are faster, but would lose what is far smaller than the rows.
        tpqrt = linalg.lapack.stpqrt if R.itemsize == 4 else linalg.lapack.dtpqrt
        return tpqrt(triangular, min(len(R), 16), R, rows)[0]
    for row in rows:
        R = _absorb(R, row)[0]
    return R


def _back_substitute(R: Array, y: Array) -> Any:
    """R⁻¹y for an upper triangular R."""
    return _substitute(R, y, 0)


def _forward_substitute(R: Array, b: Array) -> Any:
    """R⁻ᵀb for an upper triangular R."""
    return _substitute(R, b, 1)


def _substitute(R: Array, y: Array, transposed: int) -> Any:
    trsv = linalg.blas.strsv if R.itemsize == 4 else linalg.blas.dtrsv
    # Keywords would double the time of a small solve. These are a stride and an offset,
    # whether the matrix is lower triangular, and whether to transpose it.
    if R.ndim == 2 and R.flags.f_contiguous:
        return trsv(R, y, 1, 0, 0, transposed)
    if R.ndim == 2:
        return trsv(R.T, y, 1, 0, 1, 1 - transposed)
    x = np.array(_spread(y, R.shape[:-1]), R.dtype)
    for at in itertools.product(*map(range, R.shape[:-2])):
        x[at] = trsv(R[at].T, x[at], 1, 0, 1, 1 - transposed)
    return x


def _ridged(R: Array, y: Array, ridge: float) -> tuple[Array, Array]:
    """The triangular S with SᵀS = RᵀR + ridge I, and S⁻ᵀRᵀy."""
    d, ridge = len(y), float(ridge)
    if ridge == 0:
        return R, y
    if R.itemsize == 8 and 1e-3 * np.vdot(R, R) < ridge:
        gram = R.T.dot(R)
        gram.ravel("K")[:: d + 1] += ridge
        S = linalg.lapack.dpotrf(gram.T)[0]
        return S, _forward_substitute(S, y.dot(R))
    S, rows = np.zeros((d + 1, d + 1), R.dtype, "F"), np.zeros((d, d + 1), R.dtype)
    S[:d, :d], S[:d, d], S[d, d] = R, y, R[0, 0]
    rows.ravel()[:: d + 2] = _power(ridge, 0.5)
    S = _absorb_rows(S, rows, d)
    return S[:d, :d], S[:d, d]


def _ridge_substitute(R: Array, y: Array, ridge: float) -> Any:
    """(RᵀR + ridge I)⁻¹Rᵀy for an upper triangular R, as least squares."""
    S, z = _ridged(R, y, ridge)
    return _back_substitute(S, z)


def _ridge_for_length(R: Array, y: Array, most: float) -> float:
    """The least ridge at which (RᵀR + ridge I)⁻¹Rᵀy is no longer than `most`.

    One over its length is concave, so Newton's steps rise to the root and stay below.
    """
    ridge, allowed = 0.0, most * (1 + 4 * np.finfo(R.dtype).eps)
    while True:
        S, z = _ridged(R, y, ridge)
        x = _back_substitute(S, z)
        length = _length(x)
        if not length > allowed:
            return ridge if length <= allowed else np.nan
        step = 1e3 * ridge + 1e-300
        if length < np.inf:
            slope = _length(_forward_substitute(S, x / x.dtype.type(length)))
            step = (length - most) / most / slope / slope
        if not ridge < ridge + step < np.inf:
            return ridge + step
        ridge += step


def _gram_spectrum(R: Array, worst: float) -> tuple[Array, Array, bool]:
    """The eigensystem of RᵀR, if its condition number is below `worst`."""
    size = _length(R)
    if 1e-6 < size < 1e6:
        gram = R.T.dot(R)
        # These bound the largest singular value from below, and the least from above.
        if _length(gram) / size < worst**0.5 * _least_pivot(R):
            values, vectors = _eigh(gram)
            return values, np.asfortranarray(vectors), values[-1] < worst * values[0]
    return np.zeros(0, R.dtype), np.zeros((0, 0), R.dtype).T, False


def _root_power(R: Array, y: Array, exponent: float) -> Any:
    """(RᵀR)^exponent Rᵀy, from the singular values of R unless eigenvalues will do."""
    if R.ndim == 2 and (spectrum := _gram_spectrum(R, 1e5))[2]:
        values, vectors, _ = spectrum
        powers, parts = values**exponent, y.dot(R).dot(vectors)
        scaled = powers * parts
        # Small eigenvalues do harm only as far as the vector has a part in them.
        if values[-1] < 1e3 * values[0] or (
            values[-1] * _peak(powers) * _length(parts / values) < 1e3 * _length(scaled)
        ):
            return vectors.dot(scaled)
    U, values, Vt = np.linalg.svd(R)
    rotated = values[..., None, :] ** (2 * exponent + 1) * (y[..., None, :] @ U)
    return (rotated @ Vt)[..., 0, :]


def _gram_power(R: Array, exponent: float) -> Any:
    """(RᵀR)^exponent, from the singular values of R unless eigenvalues will do."""
    squares, vectors, is_safe = _gram_spectrum(R, 1e3)
    if is_safe:
        powers = squares ** (exponent / 2)
    else:
        _, values, Vt = np.linalg.svd(R)
        vectors, powers = np.asfortranarray(Vt.T), values**exponent
    scaled = np.ascontiguousarray(vectors.T * powers.astype(R.dtype)[:, None])
    return scaled.T.dot(scaled)


def _append(rows: Array, row: Any) -> Array:
    longer = np.empty((len(rows) + 1, *rows.shape[1:]), rows.dtype)
    longer.reshape(-1)[: rows.size] = rows.ravel()
    longer[-1] = row
    return longer


def _replaced(x: Array, position: int, value: Any) -> Array:
    """A copy of x with one entry changed."""
    x = x.copy()
    x[position] = value
    return x


def _table(shape: tuple[int, ...], *entries: Any) -> Array:
    """An array from its entries, row by row."""
    stacked = np.stack(np.broadcast_arrays(*entries), axis=-1).astype(float)
    return stacked.reshape(*stacked.shape[:-1], *shape)


def _subsets(size: int, count: int) -> Array:
    chosen = list(itertools.combinations(range(size), count))
    return np.array(chosen, dtype=int).reshape(len(chosen), count)


def _blocks(stream: Array) -> Iterator[slice]:
    """Runs of rounds whose temporaries fit in the cache."""
    step = max(1, 16384 // max(1, stream[:1].size))
    for first in range(0, len(stream), step):
        yield slice(first, min(first + step, len(stream)))


def _by_rounds(holds: Array, then: Any, otherwise: Any) -> Any:
    """np.where for a test of each round, on which a block usually agrees."""
    count, shape = np.count_nonzero(holds), np.broadcast(holds, then, otherwise).shape
    if 0 < count < holds.size:
        return np.where(holds, then, otherwise)
    chosen = then if count else otherwise
    return _spread(np.asarray(chosen, np.result_type(then, otherwise)), shape)


def _running(last: Any, terms: Array, decay: Any = None, out: Any = None) -> Any:
    """The rows rₜ = decay rₜ₋₁ + termsₜ that follow `last`."""
    out = np.empty_like(terms) if out is None else out
    if decay is None and len(terms) > 32:
        out[0], out[1:] = last + terms[0], terms[1:]
        # Each addition waits for the last, and a complex one does two columns at once.
        has_pairs = out.ndim == 2 and out.shape[1] % 2 == 0 and out.flags.c_contiguous
        sums = out.view(complex) if has_pairs and out.dtype == np.float64 else out
        np.cumsum(sums, axis=0, out=sums)
        return out
    for t, term in enumerate(terms):
        row = out[t, ...]
        kept = last if decay is None else np.multiply(last, decay, row)
        last = np.add(kept, term, row)
    return out


def _running_max(last: Any, terms: Array) -> Any:
    if len(terms) > 32:
        return np.maximum.accumulate(np.maximum(last, terms))
    peaks = np.empty_like(terms)
    for t, term in enumerate(terms):
        last = np.maximum(last, term, out=peaks[t, ...])
    return peaks


def _running_centred(last: Array, terms: Array) -> Any:
    """Running sums after `last`, each less its maximum."""
    terms = np.asfortranarray(terms) if len(terms) > 32 else terms
    sums = _running(last, terms)
    peaks = sums.max(axis=1, keepdims=True)
    if np.abs(peaks).max() > 16:  # Sum again with the drift taken out.
        peaks[1:] -= peaks[:-1]
        sums = _running(last, terms - peaks)
        peaks = sums.max(axis=1, keepdims=True)
    sums -= peaks
    return sums


def _before(last: Any, rows: Array) -> Array:
    """For each row, the one before it."""
    first = np.asarray(last)[None]
    return np.concatenate([first, rows[:-1]]) if len(rows) > 1 else first


def _joined(first: Array, second: Array) -> Array:
    return np.concatenate((first, second))


def _sorted_between(kinks: Array, lower: float, upper: float) -> Array:
    return np.sort(kinks[(kinks > lower) & (kinks < upper)])


def _search(lower: float, upper: float) -> tuple[float, ...]:
    """The point to try next, two points with their values, a count, and the ends."""
    lower, upper = float(lower), float(upper)
    start = min(max(0.0, lower), upper)
    low = start - 1 if lower == -np.inf else lower
    high = start + 1 if upper == np.inf else upper
    return low, high, np.nan, high, np.nan, 0.0, lower, upper


def _narrowed(search: Any, value: float, kinks: Any) -> tuple[Any, bool]:
    """The search after a try, and whether its first entry is now the root.

    The root stays between a and b. Given the sorted kinks of a piecewise linear
    function it bisects those, and otherwise it takes Chandrupatla's steps.
    """
    a, old, f_old, b, f_b, tries, lower, upper = search
    f_a = float(value)
    if tries == 0 and abs(f_a) > 0:
        return (b, old, f_old, a, f_a, 1.0, lower, upper), False
    if tries > 1 and (f_a > 0) != (f_old > 0):
        old, f_old, b, f_b = b, f_b, old, f_old
    best = np.nan if math.isnan(f_a) else b if abs(f_b) <= abs(f_a) else a
    tolerance, width = 2.3e-16 * abs(best) + 1e-307, abs(b - a)
    is_between = min(f_a, f_b) < 0 < max(f_a, f_b)
    if tries == 1 and not is_between and abs(f_a) > 0 and width < 1e300:
        # Far out the function may be all rounding, so approach an infinite end slowly.
        reach = 4 * max(abs(a), abs(b), 1.0)
        low = -reach if lower == -np.inf and abs(f_b) <= abs(f_a) else b
        high = reach if upper == np.inf and abs(f_a) <= abs(f_b) else a
        if low < b or high > a:
            return (low, high, np.nan, high, np.nan, 0.0, lower, upper), False
    trial, found = best, not (is_between and 2 * tolerance < width)
    if not found and kinks is not None:
        first = np.searchsorted(kinks, min(a, b), side="right")
        last = np.searchsorted(kinks, max(a, b))
        found = bool(first >= last)
        move = (f_a if best == a else f_b) / (f_b - f_a) * (b - a)
        trial = best - move if found else float(kinks[(first + last) // 2])
    elif not found:
        share = 0.5
        if 1 < tries < 200:
            xi, phi = (a - b) / (old - b), (f_a - f_b) / (f_old - f_b)
            if phi * phi < xi and (1 - phi) * (1 - phi) < 1 - xi:
                far = (old - a) / (b - a) * f_a / (f_old - f_a) * f_b / (f_old - f_b)
                share = far + f_a / (f_b - f_a) * f_old / (f_b - f_old)
        share = min(max(share, tolerance / width), 1 - tolerance / width)
        trial = a + share * (b - a)
        trial = trial if min(a, b) < trial < max(a, b) else a / 2 + b / 2
    return (trial, a, f_a, b, f_b, tries + 1, lower, upper), found


def _level(values: Array, mass: float) -> float:
    """The c with Σ max(values − c, 0) = mass. It is within `mass` of the largest value."""
    top = float(values.max())
    if not math.isfinite(top):
        return math.nan
    falling = np.sort(values[values >= top - mass])[::-1]
    sums = falling.cumsum(dtype=float)
    count = np.count_nonzero(falling * np.arange(1.0, len(sums) + 1) > sums - mass) or 1
    return float(falling[:count].sum(dtype=float) - mass) / count


def _root(excess: Callable[..., Any], lower: float, upper: float, *given: Any) -> float:
    """The root of a monotone function, or else the end that is nearer to one."""
    return _root_of_pieces(excess, lower, upper, None, *given)


def _root_of_pieces(
    excess: Callable[..., Any], lower: float, upper: float, kinks: Any, *given: Any
) -> float:
    """The same, in O(log n) tries if the function is linear between n kinks."""
    search, found = _search(lower, upper), False
    kinks = None if kinks is None else _sorted_between(kinks, lower, upper)
    while not found:
        search, found = _narrowed(search, excess(search[0], *given), kinks)
    return search[0]
