"""Random moves of a point, of the kinds that lead to the tight case of an inequality."""

import random
from fractions import Fraction

from gdew.oracle.arrays import flat, mapped, shaped, sizes_of
from gdew.oracle.point import Changes, Key, Point
from gdew.oracle.sampling.draws import rounded
from gdew.oracle.sampling.space import Space

_RANGE = 10**4
_FACTORS = tuple(map(Fraction, ("1/10", "1/2", "4/5", "5/4", "2", "10", "-1")))


def mutation(space: Space, point: Point, rng: random.Random) -> Changes:
    """New values for one symbol. They may leave its domain, or break a fact."""
    symbol = rng.choice(list(dict.fromkeys(key[0] for key in point.values)))
    family = [key for key in point.values if key[0] == symbol]
    key, move = rng.choice(family), rng.random()
    if space.is_count(symbol):
        return _recounted(space, point, key, rng)
    if move < 0.15 or symbol.role != "value" or space.domain(symbol).values:
        return {key: space.draw(point, symbol, rng, rng.choice(("round", "plain")))}
    if move < 0.35:
        # Many inequalities are tight where two things are equal, or opposite.
        alike = [k for k in point.values if k[0].shape == symbol.shape and k[0].role == "value"]
        copied = mapped(Fraction(rng.choice((1, 1, -1))).__mul__, point[rng.choice(alike)])
        return dict.fromkeys(family if rng.random() < 0.5 else [key], copied)
    if move < 0.6:
        factor = rng.choice(_FACTORS)
        return {each: mapped(lambda x: _kept(x, x * factor), point[each]) for each in family}
    entries = list(flat(point[key]))
    at = rng.randrange(len(entries))
    if move < 0.75:
        ends = [end for end in space.interval(point, symbol)[:2] if end is not None]
        end = rng.choice(ends or [Fraction(0)])
        entries[at] = rng.choice((end, _kept(entries[at], end + (entries[at] - end) / 8)))
    else:
        spread = float(max(map(abs, entries)) or 1) * rng.choice((1, 0.3, 0.05))
        for i in range(len(entries)) if rng.random() < 0.5 else [at]:
            entries[i] = _kept(entries[i], entries[i] + Fraction(rng.gauss(0, spread)))
    return {key: shaped(entries, sizes_of(point[key]))}


def _recounted(space: Space, point: Point, key: Key, rng: random.Random) -> Changes:
    symbol, count = key[0], point[key]
    least, most = 0, space.longest_run
    if symbol in space.axes:
        least, most = 2, 3 if symbol in space.solved_axes else 6
    moved = count + rng.choice((-1, 1, count, -count // 2))
    return {key: min(max(moved, least), max(most, count))}


def _kept(old: Fraction, new: Fraction) -> Fraction:
    """`new` to a few figures, unless it is too large or too small to search at."""
    return rounded(new, 4) if Fraction(1, _RANGE) <= abs(new) <= _RANGE else old
