"""Recipes for inputs: random ones, and probes of what those seldom reach.

Hypothesis fills a large array with few distinct values, so it draws sizes, scales and a pattern,
and NumPy makes the arrays. Each probe is where real faults have been found.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import cycle
from math import ceil, floor, log10

from hypothesis import strategies as st

from gdew.notation.build import constant_value
from gdew.notation.expression import ZERO
from gdew.oracle.strategies import examples
from gdew.verify.inputs.patterns import PATTERNS
from gdew.verify.inputs.slots import Slot
from gdew.verify.settings import VerifySettings


@dataclass(frozen=True, kw_only=True)
class Recipe:
    rounds: int = 6
    width: int = 3
    pattern: str = "noise"
    scale: float = 1.0
    """The size of the data. Like `start`, it is brought within the range of scales."""
    start: float = 0.0
    """The size of the start. For weights, how uneven they are."""
    varied: bool = False
    """Whether the hyperparameters are drawn, rather than typical."""
    fixed: Mapping[str, float] = field(default_factory=dict)
    """Hyperparameters with a value of their own."""


@lru_cache(maxsize=8)
def random_recipes(settings: VerifySettings) -> Sequence[Recipe]:
    """They are the same for every rule, and Hypothesis is slow to draw them."""
    low, high = map(log10, settings.scales)
    middle = min(max(0, low), high)
    # Half of the magnitudes are moderate: they go only a quarter of the way to the range's ends.
    magnitudes = st.builds(
        lambda decade, share: float(10 ** (middle + (decade - middle) * share)),
        st.integers(floor(low), ceil(high)),
        st.sampled_from((1, 0.25)),
    )
    recipes = magnitudes.flatmap(
        lambda scale: st.builds(
            Recipe,
            rounds=st.sampled_from((1, 2, 3, 4, 5, 8, 12, 20)),
            width=st.integers(1, 4),
            pattern=st.sampled_from(list(PATTERNS)),
            scale=st.just(scale),
            start=st.sampled_from((0.0, 0.0, 0.0, scale)) | magnitudes,
            varied=st.sampled_from((True, True, True, False)),
        )
    )
    return examples(recipes, settings.examples, settings.seed)


def probes(slots: Sequence[Slot], settings: VerifySettings, has_matrix: bool) -> Iterator[Recipe]:
    low, high = settings.scales
    hyperparameters = _real_hyperparameters(slots)
    positive = [
        s.name for s in hyperparameters if s.domain.lower == (ZERO, False) and not s.domain.upper
    ]
    for rounds, width in ((1, 1), (1, 2), (3, 3), (2, 5), (12, 2), (3, 37), (2, 300)):
        yield Recipe(rounds=rounds, width=width, start=1.0, varied=True)
    yield from (Recipe(pattern=pattern, rounds=9) for pattern in PATTERNS)
    yield from (Recipe(scale=0.0, start=1.0), Recipe(scale=low), Recipe(scale=high))
    yield from (Recipe(start=low), Recipe(start=high))
    for slot in hyperparameters:
        yield from _near_its_limits(slot, settings)
    for scale in (10.0, 1e3, 1e5, 1e7):
        yield Recipe(pattern="reversal", scale=scale, rounds=9, width=2)
    # Past the limits of small counters, with memories long enough for the count to matter.
    yield Recipe(pattern="constant", rounds=300, width=2)
    yield Recipe(pattern="spike then zeros", rounds=150, width=2, start=1.0)
    yield Recipe(rounds=2100, width=2, fixed=_between_ends(hyperparameters, 0.999))
    # Averages settle, so a variance that is found as a difference rounds to either side of 0.
    for share in (0.1, 0.35) if _between_ends(hyperparameters, 0.5) else (0.1,):
        fixed = dict.fromkeys(positive, low) | _between_ends(hyperparameters, share)
        yield Recipe(pattern="constant", scale=high**0.5, rounds=36, width=12, fixed=fixed)
    for name in positive if has_matrix else ():
        fixed = {name: settings.within_scales(1e-8)}
        # An ill-conditioned matrix exposes a truncated solve, and a large start keeps it decided.
        yield Recipe(pattern="taking turns", rounds=4, width=2, start=1e7, fixed=fixed)
        # In one dimension a solve is exact, and an inverse kept by subtraction is lost.
        yield Recipe(rounds=3, width=1, scale=1e5, fixed=fixed)


def mild_recipes(slots: Sequence[Slot], rounds: int, width: int) -> list[Recipe]:
    """Inputs that strain nothing, and on which every hyperparameter shows."""
    mild = Recipe(rounds=rounds, width=width, fixed=_mild_values(slots))
    return [replace(mild, start=4.0), mild, replace(mild, start=1.0, scale=3.0, pattern="sparse")]


def slow_decay_recipe(slots: Sequence[Slot], rounds: int, width: int) -> Recipe:
    """A mild input with the usual rates of decay, such as 0.999, which is 1 in bfloat16."""
    rates = _between_ends(_real_hyperparameters(slots), 0.5)
    fixed = {name: value for name, value in _mild_values(slots).items() if name not in rates}
    return Recipe(rounds=rounds, width=width, fixed=fixed, start=1.0)


def masking_recipes(slots: Sequence[Slot], rounds: int) -> Iterator[Recipe]:
    """Inputs of one shape, on each of which other parts of the rule have no effect."""
    hyperparameters, mild = _real_hyperparameters(slots), _mild_values(slots)
    shares = _between_ends(hyperparameters, 0)
    least = {s.name: shares.get(s.name, 0.0) for s in hyperparameters if s.name in mild}
    least |= {s.name: 1e-17 for s in hyperparameters if s.domain.lower == (ZERO, False)}
    # The rate is first by custom, and nothing would move without it.
    least = dict(list(least.items())[1:])
    masks = [{}, least, *({name: value} for name, value in least.items())]
    masks += [{k: v for k, v in least.items() if k != name} for name in least]
    plain = Recipe(rounds=rounds, width=2, fixed=mild)
    for mask in {frozenset(each.items()): each for each in masks}.values():
        yield from (replace(plain, start=start, fixed=mild | mask) for start in (0.0, 1.0))
    yield from (replace(plain, pattern=each) for each in ("constant", "fading", "sparse"))
    yield replace(plain, start=1.0, fixed=mild | dict.fromkeys(list(mild)[:1], 1.0))
    yield replace(plain, start=1.0, fixed={})


def _real_hyperparameters(slots: Sequence[Slot]) -> list[Slot]:
    return [slot for slot in slots[1:] if not (slot.is_family or slot.is_whole)]


def _mild_values(slots: Sequence[Slot]) -> dict[str, float]:
    values: dict[str, float] = {}
    shares, sizes = cycle((0.6, 0.8, 0.7)), cycle((0.3, 0.07, 0.11, 0.17))
    for slot in _real_hyperparameters(slots):
        if _between_ends([slot], 0.5):
            values |= _between_ends([slot], next(shares))
        elif slot.domain.interval[0] == 0 and not slot.domain.upper:
            values[slot.name] = next(sizes)
    return values


def _near_its_limits(slot: Slot, settings: VerifySettings) -> Iterator[Recipe]:
    """A hyperparameter's extremes, with data of its size, of its root, and of its inverse."""
    (low, high), lower, short = settings.scales, slot.domain.lower, Recipe(rounds=4, width=2)
    if lower and lower.closed and (least := constant_value(lower.value)) is not None:
        yield replace(short, start=1.0, fixed={slot.name: float(least)})
    if _between_ends([slot], 0.5):
        # Nearer to an end than the root of a rounding, a clamp would hide in the tolerance.
        nearest = settings.precision.unit**0.5
        for share in (nearest, 1 - 1e-4, 1 - nearest):
            yield replace(short, fixed=_between_ends([slot], share))
    elif lower and lower.value == ZERO and not slot.domain.upper:
        for value in (low, slot.typical or 1.0, high):
            for scale in dict.fromkeys((1.0, value, value**0.5, 1 / value)):
                yield replace(short, scale=scale, fixed={slot.name: value})
        # One that acts on the iterate, as a weight decay does: small but visible, and large.
        for value in (low**0.75, 30.0):
            yield replace(short, start=1.0, fixed={slot.name: settings.within_scales(value)})


def _between_ends(slots: Sequence[Slot], share: float) -> dict[str, float]:
    """The value `share` of the way up its range, for each slot whose ends are numbers."""
    values = {}
    for slot in slots:
        low, high = (
            end and constant_value(end.value) for end in (slot.domain.lower, slot.domain.upper)
        )
        if low is not None and high is not None:
            values[slot.name] = float(low + (high - low) * share)
    return values
