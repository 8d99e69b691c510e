"""Helpers for the arguments, in both back ends."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
_DOUBLE = np.dtype(float)


def _array(value: Any) -> Array:
    """The value as an array. That would drop a mask, and use what is under it."""
    if type(value) is np.ndarray:
        return value
    if np.ma.isMaskedArray(value):
        raise ValueError("expected no masked array; fill it, or drop its masked rows")
    if isinstance(value, (list, tuple)) and not {*map(type, value)} <= {float, int}:
        value = [_array(part) for part in value]
    return np.asarray(value)


def _floats(*values: ArrayLike) -> Any:
    """The values as arrays of one dtype, which is float32 only if they are."""
    for value in values:
        if type(value) is not np.ndarray or value.dtype is not _DOUBLE:
            break
    else:
        return values
    arrays = [*map(_array, values)]
    given = [array.dtype for array in arrays if array.dtype.kind == "f"]
    dtype = np.result_type(np.float32, *given or [_DOUBLE])
    return [array.astype(dtype, casting="same_kind", copy=False) for array in arrays]


def _shape(name: str, array: Array, *sizes: int | str) -> tuple[int, ...]:
    """The array's shape, which must fit `sizes`; a letter fits any size."""
    if len(sizes) == array.ndim == 1 and isinstance(sizes[0], str):
        return array.shape
    letters = dict(zip(sizes, array.shape, strict=False))
    fitting = [letters.get(size) if isinstance(size, str) else size for size in sizes]
    if array.shape != tuple(fitting):
        wanted = str(sizes).replace("'", "")
        raise ValueError(f"{name} has shape {array.shape}; expected {wanted}")
    return array.shape


def _whole(name: str, value: Any) -> Any:
    """A whole number as an int, or an array of them as one of ints."""
    array = _array(value)
    if array.dtype == bool or np.any(array % 1):
        raise ValueError(f"{name} must hold whole numbers, not {value!r}")
    return array.astype(int) if array.ndim else int(array)


def _checking(name: str, function: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    """`function`, whose answer must have this shape and is given this dtype."""
    kind = np.ndarray

    def answer(*given: Any) -> Any:
        value = function(*given)
        if type(value) is kind and value.dtype is dtype and value.shape == shape:
            return value if shape else value[()]
        _shape(f"what {name} returned", value := _array(value), *shape)
        return value.astype(dtype, casting="same_kind")[()]

    return answer


def _answering(
    name: str, function: Any, shape: tuple[int, ...], dtype: Any, indices: int = 0
) -> Callable[..., Any]:
    """`function` on copies, as it may work in place. Its first `indices` are ints."""
    checked = _checking(name, function, shape, dtype)

    def answer(*given: Any) -> Any:
        copies = [x.copy() if type(x) is np.ndarray else x for x in given[indices:]]
        return checked(*map(int, given[:indices]), *copies).copy()

    return answer


def _each_answer(function: Any, ranks: Any, indices: int, *given: Any) -> Array:
    """`function` on copies of the members of stacks, which have `ranks` axes each."""
    cuts = [np.ndim(x) - rank for x, rank in zip(given, ranks, strict=True)]
    pairs = [*zip(map(np.asarray, given), cuts, strict=True)]
    stack = np.broadcast_shapes(*(x.shape[:cut] for x, cut in pairs))
    copies = (np.full(stack + x.shape[cut:], x) for x, cut in pairs)
    columns: list[Any] = [x.reshape(-1, *x.shape[len(stack) :]) for x in copies]
    columns[:indices] = [each.astype(int).tolist() for each in columns[:indices]]
    answers = np.array([each.copy() for each in map(function, *columns)])
    return answers.reshape(stack + answers.shape[1:])


def _require(holds: Any, statement: str, value: Any = None) -> None:
    if holds is not True and not np.all(holds):
        instead = "" if value is None else f", not {value}"
        raise ValueError(f"expected {statement}{instead}")


def _close(left: Any, right: Any) -> Any:
    """Equality, for numbers that may have been written to three decimals."""
    return np.isclose(left, right, rtol=2e-3, atol=2e-3)


def _at_most(left: Any, right: Any) -> Any:
    """left ≤ right, up to rounding in single precision."""
    return left <= right + 1e-6 * np.abs(right)


def _among(array: Any, *values: float) -> Any:
    return np.logical_or.reduce([array == value for value in values])


def _distinct(positions: Array) -> bool:
    return bool(np.diff(np.sort(positions)).all())


def _on_simplex(p: Array) -> bool:
    """Whether p holds probability vectors, perhaps written to three decimals."""
    slack = min(6e-4 * p.shape[-1], 0.05)
    return bool(np.all(p >= 0) and np.all(np.abs(p.sum(axis=-1) - 1) <= slack))


def _symmetric(A: Array) -> bool:
    return bool((A - A.mT).max() <= 1e-5 * max(A.max(), -A.min()))


def _definite(A: Array) -> bool:
    try:
        np.linalg.cholesky(A)
    except np.linalg.LinAlgError:
        return False
    return _symmetric(A)


def _semidefinite(A: Array) -> bool:
    return _symmetric(A) and np.linalg.eigvalsh(A).min() >= -1e-6 * np.abs(A).max()


def _rank(A: Array) -> int:
    """The rank, whatever the units of the columns, or of the rows if fewer."""
    tall = A if A.shape[0] >= A.shape[1] else A.T
    scales = np.abs(tall).max(axis=0)
    return int(np.linalg.matrix_rank(tall / np.where(scales > 0, scales, 1)))


def _epochs(n: int, size: int, steps: int, shuffles: Any) -> Iterator[Array]:
    """Batches, one a row, from one shuffle of the n samples after another."""
    size = _whole("batch_size", size)
    _require(1 <= size <= n, f"1 ≤ batch_size ≤ {n}", size)
    for done in range(0, steps, n // size):
        count = min(n // size, steps - done)
        yield next(shuffles)[: count * size].reshape(count, size)


def _batches(n: int, size: int | None, steps: int, seed: int) -> Iterator[Any]:
    """What to index the samples with in each step."""
    if size is None:
        return itertools.repeat(slice(None), steps)
    shuffles = map(np.random.default_rng(seed).permutation, itertools.repeat(n))
    return itertools.chain.from_iterable(_epochs(n, size, steps, shuffles))


def _draws(n: int, steps: int, seed: int) -> NDArray[np.int64]:
    """A sample for each step, counted from 1, with replacement."""
    return np.random.default_rng(seed).integers(1, n + 1, steps)


def _finite(*arrays: Any) -> bool:
    return all(np.isfinite(array).all() for array in arrays)


def _stays_in_range(rounds: Callable[[], None]) -> bool:
    """Whether `rounds` runs without any overflow, underflow or new NaN."""
    try:
        with np.errstate(all="raise"):
            rounds()
    except FloatingPointError:
        return False
    return True


@np.errstate(all="ignore")
def _search_by_threes(final_loss: Callable[[float], float], first: float) -> float:
    """Move by factors of 3 from `first`, down and then up, while the loss improves."""

    def score(power: int) -> float:
        try:
            value = float(final_loss(first * 3.0**power))
        except ValueError:  # The step size, or where it led, is outside a domain.
            return np.inf
        return value if np.isfinite(value) else np.inf

    chosen, best = 0, score(0)
    for move in (-1, 1):
        for power in range(chosen + move, 100 * move, move):
            trial = score(power)
            # On the way up, a step may be too small to show beside rounding errors.
            level = move > 0 and trial <= best + 1e-5 * abs(best)
            if trial < best or best == np.inf or (level and trial == best):
                chosen, best = power, trial
            elif not level:
                break
    if best == np.inf:
        final_loss(first)  # Let a bad argument raise its own error.
        raise ValueError("the loss diverges at every step size tried")
    return first * 3.0**chosen
