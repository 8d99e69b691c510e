"""From a recipe to the arguments of `run`, within the rule's declarations."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from gdew.notation.expression import Expr
from gdew.notation.traversal import free_symbols
from gdew.oracle import NoValue
from gdew.verify.adapters import Arguments
from gdew.verify.patterns import Array, noise
from gdew.verify.probes import probes
from gdew.verify.recipes import Recipe, random_recipes
from gdew.verify.settings import Settings
from gdew.verify.simulation import Simulation
from gdew.verify.slots import Slot

_ATTEMPTS = 12
_FRACTIONS = (0.0, 0.01, 0.1, 0.3, 0.5, 0.8, 0.9, 0.95, 0.99, 0.999, 1.0)


def run_inputs(
    simulation: Simulation, settings: Settings, pinned: Mapping[str, Any] | None = None
) -> list[Arguments]:
    """The probes and the random inputs, smallest first."""
    recipes = [*probes(simulation.slots, settings), *random_recipes(settings)]
    cooks = (
        _Cook(simulation, settings, pinned or {}, _affordable(r, simulation, settings), at)
        for at, r in enumerate(recipes)
    )
    inputs = [arguments for cook in cooks if (arguments := cook.arguments()) is not None]
    return sorted(inputs, key=lambda arguments: np.size(arguments["stream"]))


def _affordable(recipe: Recipe, simulation: Simulation, settings: Settings) -> Recipe:
    """The recipe, cut down until the reference can run it within its budget."""
    is_probe = recipe.rounds * recipe.width > 100
    budget = settings.effort if is_probe else settings.effort // 20
    while simulation.cost(recipe.rounds, recipe.width) > budget:
        if recipe.width > max(recipe.rounds, 2):
            recipe = replace(recipe, width=recipe.width * 3 // 4)
        elif recipe.rounds > 2:
            recipe = replace(recipe, rounds=recipe.rounds * 3 // 4)
        else:
            break
    return recipe


class _Cook:
    def __init__(
        self,
        simulation: Simulation,
        settings: Settings,
        pinned: Mapping[str, Any],
        recipe: Recipe,
        number: int,
    ) -> None:
        self.slots, self.conditions = simulation.slots, simulation.conditions
        self.settings, self.pinned, self.recipe = settings, pinned, recipe
        self.rng: Generator = np.random.default_rng([settings.seed, recipe.seed, number])
        self.round = simulation.update.round

    def arguments(self) -> Arguments | None:
        """Arguments that meet the rule's facts too, if a few attempts find some."""
        for attempt in range(_ATTEMPTS):
            try:
                arguments = self._attempt(attempt)
            except NoValue:
                continue
            if self.conditions.admit(arguments):
                return arguments
        return None

    def _attempt(self, attempt: int) -> Arguments:
        if attempt > 1:
            tamer = self.recipe.scale**0.5 / 2
            self.recipe = replace(
                self.recipe, varied=True, scale=tamer, start=self.recipe.start / 4
            )
        arguments: Arguments = {}
        sizes = self._sizes()
        for slot in sorted(self.slots, key=_dependence):
            shape = self.conditions.lengths(slot.axes, sizes)
            value = self._value(slot, shape, self.conditions.bounds(slot, arguments))
            arguments[slot.name] = slot.cast(value, self.settings.precision)
        if attempt and self.conditions.facts:
            self._mend_rounds(arguments)
        return {slot.name: arguments[slot.name] for slot in self.slots}

    def _sizes(self) -> dict[Expr, int]:
        symbols = (s for slot in self.slots for axis in slot.axes for s in free_symbols(axis))
        sizes: dict[Expr, int] = {self.round: self.recipe.rounds}
        for symbol in symbols:
            sizes.setdefault(symbol, self.recipe.width if len(sizes) == 1 else 3 - len(sizes) % 2)
        for slot in self.slots:
            if np.ndim(self.pinned.get(slot.name, 0)):
                sizes.update(zip(slot.axes, np.shape(self.pinned[slot.name]), strict=False))
        return sizes

    def _value(self, slot: Slot, shape: tuple[int, ...], bounds: tuple[float, float]) -> Any:
        recipe, width = self.recipe, int(np.prod(shape[slot.is_family :]))
        if slot.name in self.pinned:
            return np.broadcast_to(self.pinned[slot.name], shape)
        if slot.name == "start":
            raw, scale = noise(self.rng, 1, width), recipe.start
        elif slot.is_family:
            pattern = recipe.pattern if slot.name == "stream" else noise
            raw, scale = pattern(self.rng, shape[0], width), recipe.scale
        elif slot.domain.simplex or slot.domain.values or len(shape) > 1:
            raw, scale = noise(self.rng, 1, width), 1.0
        else:
            value = recipe.fixed.get(slot.name)
            value = self._hyperparameter(slot, *bounds) if value is None else value
            return value / 2.0 ** np.arange(width).reshape(shape)
        return self._into_domain(slot, raw.reshape(shape), scale, *bounds)

    def _hyperparameter(self, slot: Slot, low: float, high: float) -> float:
        rng, domain, scale = self.rng, slot.domain, self.recipe.scale or 1
        if not self.recipe.varied and slot.typical is not None:
            return slot.typical
        if slot.is_whole:
            return float(np.clip(max(low, 0) + rng.integers(1, 6), low, high))
        if np.isfinite(high - low):
            ends = {0.0: domain.lower, 1.0: domain.upper}
            allowed = [f for f in _FRACTIONS if f not in ends or (ends[f] or (0, 0))[1]]
            return low + (high - low) * float(
                rng.choice([*allowed, round(rng.uniform(0.01, 0.99), 3)])
            )
        anywhere = 10 ** rng.uniform(*np.log10(self.settings.scales))
        sizes = [slot.typical or 1, 1, 0.01, scale, scale**2, scale**2, 1 / scale, anywhere]
        size = self._in_range(rng.choice(sizes) * round(rng.uniform(0.3, 3), 2))
        if np.isfinite(low):
            return float(
                low + size * (rng.random() > 0.1 or not (domain.lower and domain.lower.closed))
            )
        return float(high - size if np.isfinite(high) else size * rng.choice((-1, 1)))

    def _into_domain(self, slot: Slot, raw: Array, scale: float, low: float, high: float) -> Array:
        domain, scaled = slot.domain, self._in_range(raw * scale)
        if domain.values:
            return self.rng.choice([float(value) for value in domain.values], raw.shape)
        if domain.simplex:
            unevenness = 0 if scale == 0 else 1 + abs(np.log(scale))
            weights = np.maximum(np.exp(-unevenness * np.abs(raw)), self.settings.scales[0])
            return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
        if domain.definite or domain.symmetric:
            square = raw @ np.swapaxes(raw, -1, -2) + np.eye(raw.shape[-1])
            return np.asarray((square + np.swapaxes(square, -1, -2)) * (scale or 1) / 2)
        if np.isfinite(high - low):
            shares = np.abs(scaled) / max(1, np.abs(scaled).max())
            is_open = not (
                domain.lower and domain.lower.closed and domain.upper and domain.upper.closed
            )
            return np.asarray(
                low + (high - low) * (np.clip(shares, 1e-3, 0.999) if is_open else shares)
            )
        if end := domain.lower or domain.upper:
            sizes = np.abs(scaled if end.closed else np.where(scaled == 0, scale or 1, scaled))
            return low + sizes if domain.lower else high - sizes
        return np.asarray(scaled)

    def _in_range(self, values: Any) -> Any:
        return np.sign(values) * np.clip(np.abs(values), *self.settings.scales) + 0.0

    def _mend_rounds(self, arguments: Arguments) -> None:
        """Shorten or draw again each round that breaks a fact such as ‖gₜ‖ ≤ 1."""
        streams = [slot for slot in self.slots if slot.is_family]
        for t in range(self.recipe.rounds):
            rows = {slot.name: arguments[slot.name][t : t + 1] for slot in streams}
            for attempt in range(_ATTEMPTS):
                if self.conditions.admit(arguments | rows):
                    break
                for slot in streams:
                    self._mend(slot, rows[slot.name], attempt, arguments)
            else:
                return

    def _mend(self, slot: Slot, row: Array, attempt: int, arguments: Arguments) -> None:
        if slot.domain.values or attempt > _ATTEMPTS // 2:
            raw = self.rng.standard_normal(row.shape)
            row[...] = self._into_domain(slot, raw, 1, *self.conditions.bounds(slot, arguments))
        elif not any(each.domain.values for each in self.slots):
            row *= 0.99**2**attempt / max(1, float(np.linalg.norm(row)))


def _dependence(slot: Slot) -> int:
    """Slots whose bounds name other symbols come later."""
    ends = (slot.domain.lower, slot.domain.upper)
    return sum(len(free_symbols(end.value)) for end in ends if end)
