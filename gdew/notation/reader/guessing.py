"""The guesses of one reading, what the reading costs, and which guesses each cost is due to."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial, wraps
from typing import Any, TypeVar

from gdew.errors import NotationError, ShapeError
from gdew.notation.expression import Expr
from gdew.notation.names import Name
from gdew.notation.reader.blame import shaping_letters
from gdew.notation.reader.costs import Charge

Option = TypeVar("Option", bound=Hashable)
Result = TypeVar("Result")
Node = TypeVar("Node")
_Self = TypeVar("_Self", bound="Guessing")

_FAR_FETCHED = 2.0


@dataclass(frozen=True)
class Plan:
    """What a reading is told in advance."""

    choices: Mapping[Hashable, Hashable] = field(default_factory=dict)
    sizes: Mapping[Hashable, Expr] = field(default_factory=dict)
    families: frozenset[Name] = frozenset()
    """Names whose numbered subscripts pick members, since a letter does so somewhere."""
    first_rank: int | None = None
    """Take vectors for the usual letters (1), or scalars for all but bold ones (0)."""


@dataclass(frozen=True)
class Guess:
    choice: Hashable
    costs: Mapping[Any, float]

    @cached_property
    def usual(self) -> Hashable:
        usual: Hashable = min(self.costs, key=self.costs.__getitem__)
        return usual

    @cached_property
    def prices(self) -> dict[Hashable, float]:
        """The excess of each unusual option."""
        return {option: self.excess(option) for option in self.costs if option != self.usual}

    @property
    def is_usual(self) -> bool:
        return self.choice == self.usual

    @property
    def is_of_rank(self) -> bool:
        return type(self.choice) is int

    def excess(self, option: Hashable) -> float:
        """What `option` costs more than the usual one."""
        return self.costs[option] - self.costs[self.usual]


def name_of(key: Hashable) -> Name | None:
    """The name whose meaning a guess settles, if it is not about one place in a formula."""
    return key[0] if isinstance(key, tuple) and isinstance(key[0], Name) else None


class Guessing:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.guesses: dict[Hashable, Guess] = {}
        self.strain = 0.0
        """How far this reading departs from the way mathematics is usually written."""
        self.has_odd_product = False
        """Whether something that looks like a call, such as f(p), was read as a product."""
        self.charges: list[Charge] = []
        self.causes: dict[str, set[Hashable]] = {}
        """For each letter, the guesses that settled what it means."""
        self.formula = ""
        self._consulted: set[Hashable] = set()
        """The letters, and the guesses about no letter, that the part now being read depends on."""
        self._charged = 0.0
        self._blamed: dict[NotationError, frozenset[Hashable]] = {}

    def guess(
        self, key: Hashable, costs: Mapping[Option, float], first: Option | None = None
    ) -> Option:
        """One of several readings: the plan's, or the likeliest."""
        if name := name_of(key):
            self.consult(name)
            self.causes[name.letter].add(key)
        else:
            self._consulted.add(key)
        if key not in self.guesses or self.guesses[key].choice not in costs:
            planned = self.plan.choices.get(key, first)
            choice = planned if planned in costs else min(costs, key=costs.__getitem__)
            self.guesses[key] = Guess(choice, costs)
            self.strain += min(costs.values())
        chosen: Any = self.guesses[key].choice
        return next(option for option in costs if option == chosen)

    @property
    def cost(self) -> float:
        return self.strain + sum(guess.excess(guess.choice) for guess in self.guesses.values())

    @property
    def is_forced(self) -> bool:
        """Whether some letter had to be taken against its looks, as a bold one for a scalar."""
        excesses = (guess.excess(guess.choice) for guess in self.guesses.values())
        return self.has_odd_product or any(excess >= _FAR_FETCHED for excess in excesses)

    def consult(self, name: Name) -> None:
        """Note that the part now being read depends on what `name` means."""
        self._consulted.add(name.letter)
        self.causes.setdefault(name.letter, set())

    def settle(self, name: Name) -> None:
        """Note that what `name` means depends on the part now being read."""
        self.causes.setdefault(name.letter, set()).update(self._present_causes())

    def _present_causes(self) -> frozenset[Hashable]:
        each = (self.causes[key] if isinstance(key, str) else (key,) for key in self._consulted)
        return frozenset().union(*each)

    def causes_of(self, error: NotationError) -> frozenset[Hashable]:
        """The guesses that the smallest part which raised `error` depends on."""
        return self._blamed[error] if error in self._blamed else self._present_causes()

    def mendable(self, error: NotationError, causes: frozenset[Hashable]) -> frozenset[Hashable]:
        """Those of the `causes` that are worth changing: no other rank mends unknown notation."""
        if isinstance(error, ShapeError):
            return causes
        guesses = ((key, self.guesses[key]) for key in causes if key in self.guesses)
        return frozenset(
            k for k, g in guesses if not g.is_usual or (error.place and not g.is_of_rank)
        )

    def charge_for(self, error: NotationError, causes: frozenset[Hashable], cost: float) -> Charge:
        return Charge(error.args, cost, causes, isinstance(error, ShapeError))

    def blame(self, error: NotationError, causes: frozenset[Hashable]) -> None:
        self._blamed[error] = causes

    def part(self, read: Callable[[], Result], site: Hashable = None) -> Result:
        """Call `read`, and charge the strain that it adds to the guesses that it consults."""
        outer, self._consulted = self._consulted, set()
        uncharged, self._charged = self.strain - self._charged, self.strain
        result = None
        try:
            result = read()
            return result
        except NotationError as error:
            # An unusual guess round the faulty part may be why that was read as it was.
            causes = self._present_causes()
            unusual = causes.intersection(self.plan.choices)
            self._blamed[error] = self._blamed.get(error, causes) | unusual
            raise
        finally:
            if (cost := self.strain - self._charged) > 1e-9:
                self.charges.append(Charge((self.formula, site), cost, self._present_causes()))
            self._charged = self.strain - uncharged
            if isinstance(result, Expr):
                shaping = shaping_letters(result)
                outer.update(k for k in self._consulted if k in shaping or not isinstance(k, str))
            else:
                outer |= self._consulted
            self._consulted = outer

    def pay(self, charge: Charge) -> None:
        """Add strain whose causes are known already."""
        self.charges.append(charge)
        self.strain += charge.cost
        self._charged += charge.cost


def part(method: Callable[[_Self, Node], Result]) -> Callable[[_Self, Node], Result]:
    """Make each call of a reader's method a `Guessing.part`. Small parts give narrow causes."""

    @wraps(method)
    def as_part(self: _Self, node: Node, /) -> Result:
        site = method.__name__, getattr(node, "start", None)
        return self.part(partial(method, self, node), site)

    return as_part
